import { Scope } from '../../base/scope.ts'
import { Patcher } from '../../patches/patcher.ts'
import type { Copy } from '../../store/copy.ts'
import { isSameStep, stepOf } from '../../store/patches.ts'
import type { Volume } from '../../store/volume.ts'
import type { Lease } from '../lease.ts'
import type { Wanted } from '../subject.ts'
import { patchBudget, type Prospect, waitBudgetMs } from './budget.ts'
import { IncomingPatch } from './incoming-patch.ts'
import { rebuild } from './rebuild.ts'
import type { Leg } from './route.ts'

/** A patch that some node holds. */
export interface Offer {
  digest: string
  manifestSize: number
  size: number
  holder: string
}

/** Without an offer, `size` is an estimate, or Infinity if there will be no patch. */
export interface Finding {
  size: number
  offer?: Offer
  /** It is still being made. */
  msLeft?: number
}

export interface Limits {
  maxSize: number
  maxWaitMs: number
}

export interface AttemptDeps {
  /** Has the patch made, and waits for that, within the limits. */
  findPatch(leg: Leg, limits: Limits, signal: AbortSignal): Promise<Finding>
  open(patch: Wanted, signal: AbortSignal): Promise<Lease>
}

export interface Plan extends Prospect {
  base: Copy
  route: Leg[]
  volume: Volume
  pieces: number[]
}

/** On top of the wait that a patch is worth, for brokers that are slow to answer. */
const PATIENCE_MS = 5000
/** With blocks to fall back on, a patch that has stopped coming is not worth the stall timeout. */
const STANDSTILL_MS = 4000
const WATCH_MS = 500

/** One try at rebuilding some pieces: find the route's patches, fetch them, and apply them. */
export class Attempt {
  rebuiltBytes = 0
  /** `abandoned`: its reader left, so another may try again. */
  state: 'running' | 'ended' | 'abandoned' = 'running'
  readonly #deps: AttemptDeps
  readonly #plan: Plan
  readonly #patches: IncomingPatch[] = []
  readonly #began = performance.now()
  /** What it found too large or too late. */
  #declined = { size: Infinity, msLeft: 0 }

  constructor(deps: AttemptDeps, plan: Plan) {
    this.#deps = deps
    this.#plan = plan
  }

  get base(): string {
    return this.#plan.base.digest
  }

  /** How much of the patches came from peers. */
  get patchBytes(): number {
    return this.#patches.reduce((sum, { fetchedBytes }) => sum + fetchedBytes, 0)
  }

  get savedBytes(): number {
    return Math.max(0, this.rebuiltBytes - this.patchBytes)
  }

  get remainingBytes(): number {
    return this.#plan.bytes - this.rebuiltBytes
  }

  get bytesPerSecond(): number {
    return (1000 * this.rebuiltBytes) / (performance.now() - this.#began)
  }

  get sources(): number {
    return Math.max(0, ...this.#patches.map(({ sources }) => sources))
  }

  /** Whether patches that it declined would pay, for that many bytes on such a link. */
  wouldPay(prospect: Pick<Prospect, 'bytes' | 'linkRate'>): boolean {
    const plan = { ...this.#plan, ...prospect }
    return this.#declined.size <= patchBudget(plan) && this.#declined.msLeft <= waitBudgetMs(plan)
  }

  async run(signal: AbortSignal): Promise<void> {
    const { base, route, volume, pieces, threads } = this.#plan
    const offers = await this.#findAll(signal)
    const content = base.content()
    if (!offers || !content) return
    using scope = new Scope([signal])
    const patchers = Array.from({ length: threads }, () => new Patcher(scope.signal))
    this.#watch(scope)
    const receiving = offers.map((offer, place) => this.#receive(route[place]!, offer, scope))
    try {
      const patches = await Promise.all(receiving)
      const onRebuilt = (bytes: number) => void (this.rebuiltBytes += bytes)
      await rebuild({ patchers, base: content, patches, volume, pieces, onRebuilt })
      await patches.at(-1)!.whole
    } catch (error) {
      scope.abort(error)
      await Promise.allSettled(receiving.map(async (patch) => (await patch).whole))
      throw scope.signal.reason
    } finally {
      await Promise.all(patchers.map((patcher) => patcher.stop()))
    }
  }

  async #findAll(signal: AbortSignal): Promise<Offer[] | undefined> {
    const { route } = this.#plan
    const [budget, maxWaitMs] = [patchBudget(this.#plan), waitBudgetMs(this.#plan)]
    using scope = new Scope([signal], maxWaitMs + PATIENCE_MS)
    const find = async (leg: Leg, maxSize: number): Promise<Finding> => {
      const found = await this.#deps
        .findPatch(leg, { maxSize, maxWaitMs }, scope.signal)
        .catch(() => ({ size: Infinity }))
      // One that is missing settles it.
      if (found.size === Infinity) scope.abort()
      return found
    }
    // None is made at more than its share of the budget, until all are known to fit it together.
    for (const maxSize of [budget / route.length, budget]) {
      const findings = await Promise.all(route.map((leg) => find(leg, maxSize)))
      signal.throwIfAborted()
      const size = findings.reduce((sum, found) => sum + found.size, 0)
      const msLeft = Math.max(...findings.map((found) => found.msLeft ?? 0))
      if (size > budget || msLeft > maxWaitMs) return void (this.#declined = { size, msLeft })
      if (findings.every(({ offer }) => offer)) return findings.map(({ offer }) => offer!)
    }
    return undefined
  }

  async #receive(leg: Leg, { digest, manifestSize, size, holder }: Offer, scope: Scope): Promise<IncomingPatch> {
    const name = `the patch for ${leg.broadcast.name}`
    const lease = await this.#deps.open({ name, digest, manifestSize, publisher: holder, isPatch: true }, scope.signal)
    scope.defer(lease.release)
    if (!isSameStep(stepOf(lease.manifest), leg) || lease.layout.size !== size)
      throw new Error(`${name} is not what was offered`)
    const patch = new IncomingPatch(lease, scope)
    this.#patches.push(patch)
    return patch
  }

  #watch(scope: Scope): void {
    const { base, route } = this.#plan
    let [bytesBefore, quietMs] = [0, 0]
    const timer = setInterval(() => {
      const haveAllCome = this.#patches.filter(({ hasCome }) => hasCome).length === route.length
      if (base.removed) scope.abort(new Error('its base has been removed'))
      quietMs = haveAllCome || this.patchBytes > bytesBefore ? 0 : quietMs + WATCH_MS
      bytesBefore = this.patchBytes
      if (quietMs >= STANDSTILL_MS) scope.abort(new Error('the patch has stopped coming'))
    }, WATCH_MS)
    scope.defer(() => clearInterval(timer))
  }
}
