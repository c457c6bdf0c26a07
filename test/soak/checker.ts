import type { Resolved } from '../../src/api/types.ts'
import type { Conditions } from './conditions.ts'

/** How long after a fault has ended two nodes may still fail to find each other. */
export const RECOVERY_MS = 10_000
/** How long a follower may take to mend a version: its longest rest between looks and between tries, and a fetch. */
export const MENDING_MS = 120_000
/** How a call may fail because of a fault, or of what another node did at the same time. */
const EXPLAINED = ['unreachable', 'no-daemon', 'unknown', 'destroyed', 'refused']

export type Promised = 'bytes' | 'names' | 'tags' | 'links' | 'fetches' | 'survival' | 'bounds'

/** A broadcast whose name `publish` printed. */
export interface Printed extends Pick<Resolved, 'name' | 'digest' | 'ref' | 'kind'> {
  /** A summary of what was published, to compare with what is fetched. */
  content: string
  printedAt: number
  /** The earliest that its ttl may end. */
  endsAt: number
  publisher: number
  /** Nodes that have pinned it with `path`. */
  pinnedOn: Set<number>
  /** By node, when the soak last spoiled the copy there, and when that was known to be right again. */
  damage: Map<number, { at: number; until: number }>
  /** What users have done to it. A destroy that fails may still have taken effect. */
  fate: 'live' | 'doubtful' | 'destroyed'
  destroyedBy?: { node: number; at: number }
}

/** One call to one node. */
export interface Attempt {
  node: number
  operation: string
  startedAt: number
}

export interface Failure {
  /** An error's code, or `hung`. */
  code: string
  message: string
}

/** Judges what users saw against the promises. It is told everything, and does nothing itself. */
export class Checker {
  readonly violations: { promised: Promised; detail: string }[] = []
  /** By digest. No two publishes have the same content. */
  readonly printed = new Map<string, Printed>()
  /** How many fetches had to succeed. */
  owedFetches = 0
  /** How many times a follower's link led to the right content. */
  wholeLinks = 0
  readonly #conditions: Conditions
  readonly #note: (event: string) => void
  readonly #now: () => number
  /** The digest that each name was first seen to mean, on any node. */
  readonly #meanings = new Map<string, string>()
  /** By node and digest, when a link there last led to all of it. */
  readonly #linkedWholeAt = new Map<string, number>()

  constructor(conditions: Conditions, { note = (_event: string) => {}, now = () => performance.now() } = {}) {
    this.#conditions = conditions
    this.#note = note
    this.#now = now
  }

  violated(promised: Promised, detail: string): void {
    this.violations.push({ promised, detail })
    this.#note(`! ${promised}: ${detail}`)
  }

  published(attempt: Attempt, broadcast: Printed): void {
    this.printed.set(broadcast.digest, broadcast)
    this.resolved(attempt, broadcast)
  }

  /** One name never gives two contents, whatever the faults. */
  resolved(attempt: Attempt, { name, digest }: Pick<Resolved, 'name' | 'digest'>): void {
    const earlier = this.#meanings.get(name) ?? digest
    if (earlier !== digest) this.violated('names', `${name} meant ${earlier}, and ${digest} to ${describe(attempt)}`)
    this.#meanings.set(name, earlier)
  }

  fetched(attempt: Attempt, broadcast: Printed, content: string): void {
    if (this.isOwed(attempt, broadcast)) this.owedFetches++
    if (content === broadcast.content) return
    this.violated('bytes', `${describe(attempt)} of ${broadcast.name} gave ${content}, not ${broadcast.content}`)
  }

  /** What was read under the result of `path`. A destroy, or a move of the store, takes that from under its readers. */
  readInPlace(attempt: Attempt, broadcast: Printed, content: string): void {
    const { node, startedAt } = attempt
    if (!this.#isLive(broadcast) || this.#conditions.storeMovedAt(node) > startedAt) return
    this.fetched(attempt, broadcast, content)
    broadcast.pinnedOn.add(node)
    const damage = broadcast.damage.get(node)
    if (damage) damage.until = Math.min(damage.until, this.#now())
  }

  /** `wanted` is given for a fetch. */
  failed(attempt: Attempt, { code, message }: Failure, wanted?: Printed): void {
    const detail = `${describe(attempt)}${wanted ? ` of ${wanted.name}` : ''} failed (${code}): ${message}`
    if (code === 'hung') return this.violated('fetches', detail)
    if (code === 'ambiguous') return this.violated('names', detail)
    // Clients read and write the store's files themselves.
    if (this.#conditions.storeMovedAt(attempt.node) > attempt.startedAt) return
    const wasUp = this.#conditions.isUpSince(attempt.node, attempt.startedAt)
    if (!EXPLAINED.includes(code) || (code === 'no-daemon' && wasUp)) return this.violated('survival', detail)
    if (code === 'destroyed' && wanted && this.#isLive(wanted)) return this.violated('names', detail)
    if (!wanted || !this.isOwed(attempt, wanted)) return
    this.owedFetches++
    this.violated(code === 'unknown' ? 'names' : 'fetches', `${detail}; a node that pins it was in reach`)
  }

  /** What a follower's link led to. A ttl is no excuse: it never takes a follower's version. */
  followed(attempt: Attempt, broadcast: Printed, content: string): void {
    const { node, startedAt } = attempt
    const key = `${node}/${broadcast.digest}`
    if (content === broadcast.content) {
      this.wholeLinks++
      return void this.#linkedWholeAt.set(key, startedAt)
    }
    if (broadcast.fate !== 'live') return
    const spoiledAt = Math.max(broadcast.damage.get(node)?.at ?? -Infinity, this.#conditions.storeMovedAt(node))
    const isSpoiled = spoiledAt > (this.#linkedWholeAt.get(key) ?? -Infinity)
    const since = startedAt - MENDING_MS
    if (isSpoiled && (spoiledAt > since || !this.isOwed({ ...attempt, startedAt: since }, broadcast))) return
    const problem = isSpoiled ? 'was not mended' : 'is not whole'
    this.violated('links', `${describe(attempt)} leads to ${broadcast.name}, which ${problem}: ${content}`)
  }

  /** How a look-up of what a tag points at ended, once all nodes agree. Only a user may have destroyed that. */
  tagged(tag: string, { name, digest }: Pick<Resolved, 'name' | 'digest'>, outcome: string): void {
    if (outcome === 'live' || (this.printed.get(digest)?.fate ?? 'live') !== 'live') return
    this.violated('tags', `${tag} points at ${name}, which is ${outcome} though nobody destroyed it`)
  }

  /** Told before a reader changes or adds files in a node's copy. */
  damaged(node: number, broadcast: Printed): void {
    broadcast.damage.set(node, { at: this.#now(), until: Infinity })
  }

  /** The store that stood in for a node's own since then has gone, with all that was put in it. */
  lostStore(node: number, since: number): void {
    for (const broadcast of this.printed.values()) {
      if (broadcast.publisher === node && broadcast.printedAt >= since) this.damaged(node, broadcast)
      broadcast.pinnedOn.delete(node)
    }
  }

  /** A node's database is as it was then. Its bytes and its names must survive that, but not its pins and tombstones. */
  lostRecords(node: number, since: number): void {
    for (const broadcast of this.printed.values()) {
      if (broadcast.destroyedBy?.node === node && broadcast.destroyedBy.at >= since) broadcast.fate = 'doubtful'
      broadcast.pinnedOn.delete(node)
    }
  }

  /** Whether a fetch has to succeed. */
  isOwed({ node, startedAt }: Attempt, broadcast: Printed): boolean {
    const since = startedAt - RECOVERY_MS
    const canServe = (holder: number) =>
      this.#conditions.areJoinedSince(node, holder, since) &&
      this.#conditions.hasOwnStoreSince(holder, since) &&
      (broadcast.damage.get(holder)?.until ?? -Infinity) <= since
    return this.#isLive(broadcast) && [broadcast.publisher, ...broadcast.pinnedOn].some(canServe)
  }

  #isLive({ fate, endsAt }: Printed): boolean {
    return fate === 'live' && this.#now() < endsAt
  }
}

const describe = ({ operation, node }: Attempt): string => `${operation} on node ${node}`
