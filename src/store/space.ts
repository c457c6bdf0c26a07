import { statfsSync } from 'node:fs'
import PQueue from 'p-queue'
import { BcastdError, isOutOfSpace } from '../content/errors.ts'
import { GIB } from '../content/limits.ts'
import { showSize } from '../content/sizes.ts'
import type { Copy } from './copy.ts'

export interface SpaceDeps {
  copies(): Iterable<Copy>
  heldElsewhere(digest: string): Promise<boolean>
  evict(copy: Copy): Promise<void>
}

interface Claim {
  owner: object
  /** Shrinks as the bytes arrive. */
  remaining(): number
}

const evictable = (copy: Copy): boolean => copy.pins.size === 0 && copy.leases === 0 && !copy.removed

/** Keeps the store within its quota and off the end of the disk, by evicting or by refusing. */
export class Space {
  readonly #deps: SpaceDeps
  readonly #dir: string
  readonly #maxSize: number
  readonly #claims = new Set<Claim>()
  readonly #turns = new PQueue({ concurrency: 1 })

  constructor(deps: SpaceDeps, { dir, maxSize }: { dir: string; maxSize: number }) {
    this.#deps = deps
    this.#dir = dir
    this.#maxSize = maxSize
  }

  get usedBytes(): number {
    let bytes = 0
    for (const copy of this.#deps.copies()) bytes += copy.usedBytes
    return bytes
  }

  /** Sets room aside until the result is called. Claims of one owner overlap, so only the largest counts. */
  claim(owner: object, remaining: () => number): Promise<() => void> {
    return this.#turns.add(async () => {
      const claim = { owner, remaining }
      await this.#makeRoom(remaining() - (this.#claimed().get(owner) ?? 0))
      this.#claims.add(claim)
      return () => void this.#claims.delete(claim)
    })
  }

  /** Gives a full disk's error its figures. Other errors pass through. */
  explain(error: unknown, needed: number): unknown {
    if (!isOutOfSpace(error)) return error
    return this.#refusal(needed, { bytes: this.#freeOnDisk(), bound: 'disk' })
  }

  async #makeRoom(needed: number): Promise<void> {
    if (needed <= 0 || this.#free().bytes >= needed) return
    // Chosen before any is evicted, so that a claim that cannot be met costs nothing.
    const victims: Copy[] = []
    let missing = needed - this.#free().bytes
    for (const copy of [...this.#deps.copies()].filter(evictable).sort((a, b) => a.lastUse - b.lastUse)) {
      if (missing <= 0) break
      if (copy.holdings.heldBytes > 0 && !(await this.#deps.heldElsewhere(copy.digest))) continue
      victims.push(copy)
      missing -= copy.usedBytes
    }
    if (missing > 0) throw this.#refusal(needed, this.#free())

    const before = this.#free().bytes
    for (const copy of victims) if (evictable(copy)) await this.#deps.evict(copy)
    // A victim may have come into use while the others were being chosen.
    if (this.#free().bytes === before && victims.every((copy) => copy.removed))
      throw this.#refusal(needed, this.#free())
    return this.#makeRoom(needed)
  }

  #claimed(): Map<object, number> {
    const claimed = new Map<object, number>()
    for (const claim of this.#claims)
      claimed.set(claim.owner, Math.max(claim.remaining(), claimed.get(claim.owner) ?? 0))
    return claimed
  }

  #free(): { bytes: number; bound: 'disk' | 'quota' } {
    const claimed = [...this.#claimed().values()].reduce((sum, bytes) => sum + bytes, 0)
    const disk = this.#freeOnDisk() - claimed
    const quota = this.#maxSize === Infinity ? Infinity : this.#maxSize - this.usedBytes - claimed
    return disk < quota ? { bytes: disk, bound: 'disk' } : { bytes: quota, bound: 'quota' }
  }

  #freeOnDisk(): number {
    const { bavail, blocks, bsize } = statfsSync(this.#dir)
    return bavail * bsize - Math.min(0.05 * blocks * bsize, 10 * GIB)
  }

  #refusal(needed: number, { bytes, bound }: { bytes: number; bound: 'disk' | 'quota' }): BcastdError {
    const [where, cure] =
      bound === 'disk'
        ? [`on the disk of ${this.#dir}`, 'free some space']
        : [`in the store's quota of ${showSize(this.#maxSize)}`, 'raise store.max_size']
    const figures = `${showSize(needed)} needed, ${showSize(bytes)} free`
    return new BcastdError('no-space', `no space ${where}: ${figures}; ${cure}, or unpersist or destroy a broadcast`)
  }
}
