import type { PublishSettings } from '../../api/types.ts'
import { BcastdError, messageOf } from '../../base/errors.ts'
import { Scope } from '../../base/scope.ts'
import { showSize } from '../../base/sizes.ts'
import type { BeforeNaming, BroadcastRecord } from '../../catalog/catalog.ts'
import type { Facts } from '../../content/facts.ts'
import { checkTag, refOf } from '../../content/reference.ts'
import { incompatibility } from '../../mesh/compatibility.ts'
import { SMALL_SHARE } from '../../transfer/patching/budget.ts'
import type { Lifetimes } from '../lifecycle/lifetimes.ts'
import type { Sweeper } from '../lifecycle/sweeper.ts'
import type { Parts } from '../parts.ts'
import { requireReady } from '../readiness.ts'
import { chooseBase, resolveBase } from './bases.ts'
import type { Replicas } from './replicas.ts'

/** Added to a replica's lifetime until publishing ends, so that a short one cannot run out before the tag is set. */
const UNFINISHED_GRACE_MS = 60 * 60_000
const TEMPORARY_REPLICAS = 2

type Plan = PublishSettings & { replicas: number; givenBase?: BroadcastRecord }
type Deps = Pick<Parts, 'temporary' | 'log' | 'mesh' | 'catalog' | 'store' | 'patchMaker' | 'patchOffers'> & {
  sweeper: Sweeper
  lifetimes: Lifetimes
  replicas: Replicas
}

/** The steps of a publish, in the order that lets nobody see what is not yet safe: bytes, ttl, name, replicas, tag. */
export class Publishing {
  readonly #deps: Deps

  constructor(deps: Deps) {
    this.#deps = deps
  }

  /** Refuses what cannot work, before any byte is stored. */
  async plan(settings: PublishSettings, signal: AbortSignal): Promise<Plan> {
    const { temporary } = this.#deps
    if (settings.tag !== undefined) checkTag(settings.tag)
    if (temporary && settings.replicas === 0) {
      throw new BcastdError(
        'usage',
        'a temporary node takes its copy with it when it leaves: ask for 1 replica or more',
      )
    }
    await requireReady(this.#deps, signal)
    this.#deps.catalog.checkRoom()
    const givenBase = settings.base === undefined ? undefined : await resolveBase(this.#deps, settings.base, signal)
    return { ...settings, givenBase, replicas: await this.#countReplicas(settings, signal) }
  }

  async publish(settings: PublishSettings, store: () => Promise<Facts>, signal: AbortSignal): Promise<BroadcastRecord> {
    const { catalog, sweeper, lifetimes, patchMaker, log } = this.#deps
    const plan = await this.plan(settings, signal)
    const stored = await store()
    const base = chooseBase(this.#deps, stored, { given: plan.givenBase, tag: plan.tag })
    const step = base === undefined ? undefined : { base, target: stored.digest }
    if (step && patchMaker.canMake(step)) void patchMaker.make(step, SMALL_SHARE * stored.size)
    using unfinished = new Scope([])
    const saveLifetime: BeforeNaming = async (broadcast) => {
      if (plan.ttlMs === undefined) return
      unfinished.defer(lifetimes.spare(refOf(broadcast)))
      await lifetimes.set(refOf(broadcast), plan.ttlMs)
    }
    const broadcast = await sweeper.whileNaming(stored.digest, () => {
      checkTaggable(stored, plan)
      return catalog.publish({ ...stored, base }, signal, saveLifetime)
    })
    const { name, digest, filename, size, pieces } = broadcast
    log.info({ name, digest, filename, size, pieces }, `stored ${name} (${showSize(size)})`)
    try {
      await this.#secure(broadcast, plan, signal)
    } catch (error) {
      const code = error instanceof BcastdError ? error.code : 'failed'
      const tag = plan.tag === undefined ? '' : `, so the tag ${plan.tag} may not have moved`
      const advice = `publish again, and remove this one with "bcastd destroy ${name}"`
      throw new BcastdError(code, `${name} is published, but ${messageOf(error)}${tag}: ${advice}`, { cause: error })
    }
    return broadcast
  }

  async #countReplicas(settings: PublishSettings, signal: AbortSignal): Promise<number> {
    const { temporary, replicas } = this.#deps
    const wanted = settings.replicas ?? (temporary ? TEMPORARY_REPLICAS : 0)
    if (wanted === 0) return 0

    const { usable, incompatible } = await replicas.candidates(wanted, signal)
    const others = usable.length
    const count = settings.replicas ?? Math.max(1, Math.min(wanted, others))
    if (count <= others) return count
    const problem = `too few other nodes are up for the replicas: ${count} needed, ${others} found`
    const [example] = incompatible
    const advice = example
      ? `${incompatible.length} more cannot be used, such as ${example.id} on ${example.host}: ${incompatibility(example)}`
      : 'start more nodes, or ask for fewer replicas'
    throw new BcastdError('unreachable', `${problem}; ${advice}`)
  }

  async #secure(broadcast: BroadcastRecord, { tag, ttlMs, replicas: count }: Plan, signal: AbortSignal): Promise<void> {
    const { catalog, lifetimes, replicas } = this.#deps
    const ref = refOf(broadcast)
    const graced = ttlMs && ttlMs + UNFINISHED_GRACE_MS
    let holders: string[] = []
    try {
      if (count > 0) {
        const oneOf = await this.#wouldBeMakers(broadcast, signal)
        holders = await replicas.place(broadcast, { count, ttlMs: graced, oneOf, signal })
      }
      if (tag !== undefined) await catalog.moveTag(tag, broadcast, signal)
    } finally {
      // The time that the replicas took does not count.
      if (ttlMs !== undefined && count > 0) {
        await lifetimes.set(ref, ttlMs)
        await Promise.allSettled(holders.map((peerId) => replicas.setLifetime(peerId, ref, ttlMs, signal)))
      }
    }
  }

  /** If this node cannot make the patch, a replica on any of these can. */
  async #wouldBeMakers({ base, digest: target }: BroadcastRecord, signal: AbortSignal): Promise<string[]> {
    const { patchMaker, patchOffers } = this.#deps
    const isNeeded = base !== undefined && !patchMaker.canMake({ base, target })
    return isNeeded ? patchOffers.holdersOfBase({ base, target }, signal) : []
  }
}

/** No bytes are what a producer leaves when it fails at once, and a tag would send that to every follower. */
function checkTaggable({ size }: Facts, { tag, allowEmpty }: Plan): void {
  if (size > 0 || tag === undefined || allowEmpty) return
  const problem = `the content has no bytes, so nothing was published and the tag ${tag} has not moved`
  throw new BcastdError('content', `${problem}: check what produced it, or use --allow-empty`)
}
