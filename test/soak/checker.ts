import type { Resolved } from '../../src/api/types.ts'
import type { Conditions } from './conditions.ts'

/** How long after a fault has ended two nodes may still fail to find each other. */
export const RECOVERY_MS = 10_000
/** How a call may fail because of a fault, or of what another node did at the same time. */
const EXPLAINED = ['unreachable', 'no-daemon', 'unknown', 'destroyed', 'ambiguous', 'refused']

export type Promised = 'bytes' | 'names' | 'fetches' | 'survival' | 'bounds'

/** A broadcast whose name `publish` printed. */
export interface Printed extends Pick<Resolved, 'name' | 'digest' | 'ref' | 'kind'> {
  /** A summary of what was published, to compare with what is fetched. */
  content: string
  printedAt: number
  publisher: number
  /** Nodes that have pinned it with `path`. */
  pinnedOn: Set<number>
  /** A destroy that fails may still have taken effect. */
  fate: 'live' | 'doubtful' | 'destroyed'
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
  /** By `name@digest`. */
  readonly printed = new Map<string, Printed>()
  /** Names that were printed for more than one digest. */
  readonly sharedNames = new Set<string>()
  /** How many fetches had to succeed. */
  owedFetches = 0
  readonly #conditions: Conditions
  readonly #note: (event: string) => void
  readonly #byName = new Map<string, Printed>()
  /** The digest that each node has given for each bare name. */
  readonly #meanings = new Map<string, string>()

  constructor(conditions: Conditions, note: (event: string) => void = () => {}) {
    this.#conditions = conditions
    this.#note = note
  }

  violated(promised: Promised, detail: string): void {
    this.violations.push({ promised, detail })
    this.#note(`! ${promised}: ${detail}`)
  }

  published(attempt: Attempt, broadcast: Printed): void {
    const { name, publisher } = broadcast
    const rival = this.#byName.get(name)
    this.printed.set(broadcast.ref, broadcast)
    this.#byName.set(name, broadcast)
    if (!rival) return
    this.sharedNames.add(name)
    const since = Math.min(rival.printedAt, attempt.startedAt) - RECOVERY_MS
    if (rival.publisher === publisher || this.#conditions.areJoinedSince(rival.publisher, publisher, since)) {
      this.violated('names', `${name} was printed by node ${rival.publisher} and by node ${publisher}, in reach of it`)
    }
  }

  /** A bare name may become ambiguous, but on no node may it go from one digest to another. */
  resolved({ node }: Attempt, { name, digest }: Pick<Resolved, 'name' | 'digest'>): void {
    const key = `${node}/${name}`
    const earlier = this.#meanings.get(key) ?? digest
    if (earlier !== digest) this.violated('names', `on node ${node}, ${name} meant ${earlier} and now means ${digest}`)
    this.#meanings.set(key, digest)
  }

  fetched(attempt: Attempt, broadcast: Printed, content: string): void {
    if (this.#isOwed(attempt, broadcast)) this.owedFetches++
    if (content === broadcast.content) return
    this.violated('bytes', `${describe(attempt)} of ${broadcast.name} gave ${content}, not ${broadcast.content}`)
  }

  /** `wanted` is given for a fetch. */
  failed(attempt: Attempt, { code, message }: Failure, wanted?: Printed): void {
    const detail = `${describe(attempt)}${wanted ? ` of ${wanted.name}` : ''} failed (${code}): ${message}`
    if (code === 'hung') return this.violated('fetches', detail)
    const wasUp = this.#conditions.isUpSince(attempt.node, attempt.startedAt)
    if (!EXPLAINED.includes(code) || (code === 'no-daemon' && wasUp)) return this.violated('survival', detail)
    if (code === 'destroyed' && wanted?.fate === 'live') return this.violated('names', detail)
    if (!wanted || !this.#isOwed(attempt, wanted)) return
    this.owedFetches++
    this.violated(code === 'unknown' ? 'names' : 'fetches', `${detail}; a node that pins it was in reach`)
  }

  #isOwed({ node, startedAt }: Attempt, { fate, publisher, pinnedOn }: Printed): boolean {
    const isInReach = (holder: number) => this.#conditions.areJoinedSince(node, holder, startedAt - RECOVERY_MS)
    return fate === 'live' && [publisher, ...pinnedOn].some(isInReach)
  }
}

const describe = ({ operation, node }: Attempt): string => `${operation} on node ${node}`
