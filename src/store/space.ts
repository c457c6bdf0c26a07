import PQueue from 'p-queue'
import { diskRoom } from '../base/disk-room.ts'
import { BcastdError, errnoOf, isOutOfSpace } from '../base/errors.ts'
import type { Footprint } from '../base/footprint.ts'
import { Scope } from '../base/scope.ts'
import { showSize } from '../base/sizes.ts'
import { GIB } from '../content/limits.ts'
import type { Copy } from './copy.ts'

export interface SpaceDeps {
  copies(): Iterable<Copy>
  heldElsewhere(digest: string): Promise<boolean>
  evict(copy: Copy): Promise<void>
}

/** What has yet to be written, which shrinks as it arrives, and what is written but not yet part of any copy. */
export type Need = Footprint & { writtenBytes?: number }

export interface ClaimOptions {
  /** It is for work that runs `dispensably`. */
  isDispensable?: boolean
}

const BOUNDS = ['quota', 'disk', 'inodes'] as const
type Bound = (typeof BOUNDS)[number]
type Amounts = Record<Bound, number>

/** Left for the database and for other programs: this share of the disk, up to these amounts. */
const RESERVE = { share: 0.05, bytes: 10 * GIB, inodes: 100_000 }

const amountsOf = ({ bytes, inodes, writtenBytes = 0 }: Need): Amounts => ({
  quota: bytes + writtenBytes,
  disk: bytes,
  inodes,
})
const each = (amount: (bound: Bound) => number): Amounts => ({
  quota: amount('quota'),
  disk: amount('disk'),
  inodes: amount('inodes'),
})
const evictable = (copy: Copy): boolean => copy.pins.size === 0 && copy.leases === 0 && !copy.removed

/** Keeps the store within its quota and off the end of the disk, by evicting or by refusing. */
export class Space {
  readonly #deps: SpaceDeps
  readonly #dir: string
  readonly #maxSize: number
  readonly #claims = new Set<{ owner: object; need(): Need }>()
  readonly #dispensable = new Map<Scope, { uses: string[]; ended: Promise<void> }>()
  readonly #turns = new PQueue({ concurrency: 1 })

  constructor(deps: SpaceDeps, { dir, maxSize }: { dir: string; maxSize: number }) {
    this.#deps = deps
    this.#dir = dir
    this.#maxSize = maxSize
  }

  get usedBytes(): number {
    let bytes = 0
    for (const copy of this.#deps.copies()) bytes += copy.footprint.bytes
    return bytes
  }

  /** Sets room aside until the result is called. Claims of one owner overlap, so only the largest counts. */
  async claim(owner: object, need: () => Need, { isDispensable }: ClaimOptions = {}): Promise<() => void> {
    const hadRivals = this.#dispensable.size > 0
    const spared = isDispensable ? [...this.#dispensable.values()].flatMap(({ uses }) => uses) : []
    try {
      return await this.#turns.add(() => this.#claim(owner, need, spared))
    } catch (error) {
      if (isDispensable || errnoOf(error) !== 'no-space' || (!hadRivals && this.#dispensable.size === 0)) throw error
      for (const scope of this.#dispensable.keys()) scope.abort(new Error('other work needs its room in the store'))
      await Promise.allSettled(Array.from(this.#dispensable.values(), ({ ended }) => ended))
      return this.claim(owner, need)
    }
  }

  /** Runs work that the node can do without. It is aborted before any other claim is refused, and evicts nothing that it `uses`. */
  async dispensably(
    { uses, signal }: { uses: string[]; signal: AbortSignal },
    work: (signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    using scope = new Scope([signal])
    const ended = work(scope.signal).finally(() => this.#dispensable.delete(scope))
    this.#dispensable.set(scope, { uses, ended })
    await ended
  }

  /** Gives a full disk's error its figures. Other errors pass through. */
  explain(error: unknown, need: Need): unknown {
    if (!isOutOfSpace(error)) return error
    const free = this.#freeOnDisk()
    const bound = free.inodes <= 0 && free.disk > 0 ? 'inodes' : 'disk'
    return this.#refusal(bound, amountsOf(need)[bound], free[bound])
  }

  async #claim(owner: object, need: () => Need, spared: string[]): Promise<() => void> {
    const claim = { owner, need }
    const [wanted, claimed] = [amountsOf(need()), this.#claimed().get(owner)]
    await this.#makeRoom(
      each((bound) => wanted[bound] - (claimed?.[bound] ?? 0)),
      spared,
    )
    this.#claims.add(claim)
    return () => void this.#claims.delete(claim)
  }

  async #makeRoom(needed: Amounts, spared: string[]): Promise<void> {
    const before = this.#free()
    const missing = each((bound) => (needed[bound] > 0 ? needed[bound] - before[bound] : 0))
    const tightest = () => BOUNDS.find((bound) => missing[bound] > 0)
    const bound = tightest()
    if (!bound) return

    // Chosen before any is evicted, so that a claim that cannot be met costs nothing.
    const victims: Copy[] = []
    for (const copy of [...this.#deps.copies()].filter(evictable).sort((a, b) => a.lastUse - b.lastUse)) {
      if (!tightest()) break
      if (spared.includes(copy.digest)) continue
      if (copy.hasFiles && !copy.step && !(await this.#deps.heldElsewhere(copy.digest))) continue
      victims.push(copy)
      const freed = amountsOf(copy.footprint)
      for (const bound of BOUNDS) missing[bound] -= freed[bound]
    }
    const short = tightest()
    if (short) throw this.#refusal(short, needed[short], before[short])

    for (const copy of victims) if (evictable(copy)) await this.#deps.evict(copy)
    // A victim may have come into use while the others were being chosen.
    if (this.#free()[bound] === before[bound] && victims.every((copy) => copy.removed))
      throw this.#refusal(bound, needed[bound], before[bound])
    return this.#makeRoom(needed, spared)
  }

  #claimed(): Map<object, Amounts> {
    const claimed = new Map<object, Amounts>()
    for (const claim of this.#claims) {
      const [amounts, other] = [amountsOf(claim.need()), claimed.get(claim.owner)]
      claimed.set(
        claim.owner,
        each((bound) => Math.max(amounts[bound], other?.[bound] ?? 0)),
      )
    }
    return claimed
  }

  #free(): Amounts {
    const claims = [...this.#claimed().values()]
    const free = {
      ...this.#freeOnDisk(),
      quota: this.#maxSize === Infinity ? Infinity : this.#maxSize - this.usedBytes,
    }
    return each((bound) => claims.reduce((left, claimed) => left - claimed[bound], free[bound]))
  }

  #freeOnDisk(): Omit<Amounts, 'quota'> {
    const { free, total } = diskRoom(this.#dir)
    const beyondReserve = (of: keyof Footprint) => free[of] - Math.min(RESERVE.share * total[of], RESERVE[of])
    return { disk: beyondReserve('bytes'), inodes: beyondReserve('inodes') }
  }

  #refusal(bound: Bound, needed: number, free: number): BcastdError {
    const where =
      bound === 'quota' ? `in the store's quota of ${showSize(this.#maxSize)}` : `on the disk of ${this.#dir}`
    const problem = `no ${bound === 'inodes' ? 'inodes' : 'space'} ${where}`
    const cure = { quota: 'raise store.max_size', disk: 'free some space', inodes: 'delete some files there' }[bound]
    const show = bound === 'inodes' ? (count: number) => String(Math.max(0, Math.floor(count))) : showSize
    const figures = `${show(needed)} needed, ${Number.isFinite(free) ? show(free) : 'less'} free`
    return new BcastdError('no-space', `${problem}: ${figures}; ${cure}, or unpersist or destroy a broadcast`)
  }
}
