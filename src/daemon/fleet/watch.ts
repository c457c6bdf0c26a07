import type { NodeProgress } from '../../api/types.ts'
import { pause } from '../../base/waiting.ts'
import type { Surveyed } from '../calls.ts'

type Answer = Omit<NodeProgress, 'peerId'> & { checking?: boolean }

const SILENT = { state: 'silent', bytesPerSecond: 0, error: 'it does not answer' } as const
const MOST_NAMED = 10

/** The latest word from each node over a run of surveys. */
export class Watch {
  readonly #nodes = new Map<string, NodeProgress>()
  /** For a node that has never answered, when it was first heard of. */
  readonly #lastHeard = new Map<string, number>()
  /** Those that were ready when they last finished checking their files. */
  readonly #wereReady = new Set<string>()
  #awaitsChecks = false
  readonly #began = performance.now()
  readonly #patienceMs: number

  /** A node that falls silent is waited for this long. */
  constructor(patienceMs: number) {
    this.#patienceMs = patienceMs
  }

  get nodes(): NodeProgress[] {
    return [...this.#nodes.values()].sort((a, b) => a.peerId.localeCompare(b.peerId))
  }

  /** Whether some node is checking its files, and has no result yet. */
  get awaitsChecks(): boolean {
    return this.#awaitsChecks
  }

  /** An answer of null means that the node takes no part. */
  record({ answers, silent }: Surveyed<Answer | null>): void {
    for (const peerId of [...silent, ...this.#nodes.keys()]) {
      this.#nodes.set(peerId, { peerId, heldBytes: 0, ...this.#nodes.get(peerId), ...SILENT })
      if (!this.#lastHeard.has(peerId)) this.#lastHeard.set(peerId, performance.now())
    }
    for (const [peerId, progress] of answers) {
      if (progress) this.#nodes.set(peerId, { peerId, ...this.#weigh(peerId, progress) })
      else this.#nodes.delete(peerId)
      this.#lastHeard.set(peerId, performance.now())
    }
    this.#awaitsChecks = [...answers].some(([peerId, progress]) => progress?.checking && !this.#wereReady.has(peerId))
  }

  mayYetFinish({ peerId, state }: NodeProgress): boolean {
    const silence = performance.now() - this.#lastHeard.get(peerId)!
    return state === 'fetching' || (state === 'silent' && silence < this.#patienceMs)
  }

  /** Surveys compete with the transfer, so they come less often the longer it runs and the more nodes answer. */
  rest(signal: AbortSignal): Promise<void> {
    const elapsed = performance.now() - this.#began
    return pause(Math.max(50 + 10 * Math.min(this.#nodes.size, 500), Math.min(elapsed / 20, 1000)), signal)
  }

  /** A node that looks again stays ready meanwhile. Of many nodes with a large tree, one is always looking. */
  #weigh(peerId: string, { checking, ...progress }: Answer): Answer {
    if (checking) return this.#wereReady.has(peerId) ? { ...progress, state: 'ready' } : progress
    if (progress.state === 'ready') this.#wereReady.add(peerId)
    else this.#wereReady.delete(peerId)
    return progress
  }
}

export function nameNodes(nodes: NodeProgress[]): string {
  const named = nodes.slice(0, MOST_NAMED).map(({ peerId, host, state, error }) => {
    return `${peerId}${host ? ` on ${host}` : ''} (${error ?? state})`
  })
  return [...named, ...(nodes.length > MOST_NAMED ? [`${nodes.length - MOST_NAMED} more`] : [])].join('; ')
}
