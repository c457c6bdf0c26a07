import { BcastdError } from '../../base/errors.ts'
import { waitAtMost } from '../../base/waiting.ts'
import type { Network } from './network.ts'
import type { Requests } from './requests.ts'

const KEEPERS = 5
const PATIENCE_MS = 2000
const MAX_ROUNDS = 5

export interface Question<Answer> {
  /** A name or a tag. */
  key: string
  ask: (keeper: string) => Promise<Answer>
  /** An answer after which no other matters. */
  decides?: (answer: Answer) => boolean
  /** Stop at a majority. By default every keeper gets its time to answer. */
  majority?: boolean
  /** The key's keepers, if they have just been found. */
  keepers?: string[]
  /** Only a founder may do with its own answer: any other node cannot tell alone which names exist. */
  needsWitness?: boolean
}

/** The few live members nearest to a key. One that is late or misbehaves is replaced by the next nearest. */
export class Keepers {
  readonly #network: Network
  readonly #requests: Requests
  readonly #isReady: () => boolean

  constructor(deps: { network: Network; requests: Requests; isReady: () => boolean }) {
    this.#network = deps.network
    this.#requests = deps.requests
    this.#isReady = deps.isReady
  }

  /** Nearest first. Throws if this node is alone and may not be. */
  async find(key: string, signal: AbortSignal, needsWitness = false): Promise<string[]> {
    const avoided = new Set([...this.#requests.silent, ...this.#requests.dropped.keys()])
    const nearest = await this.#network.closest(Buffer.from(key), KEEPERS + avoided.size, signal)
    const answering = nearest.filter((id) => !avoided.has(id))
    const keepers = [answering, nearest].find((members) => this.#speakForCluster(members, needsWitness))
    if (!keepers) throw this.unreachable()
    return keepers.slice(0, KEEPERS)
  }

  /** Members that may be on the other side of a partition. */
  get missing(): string[] {
    const absent = this.#network.absent()
    const late = this.#requests.silent.filter((id) => !absent.some((member) => member.id === id))
    return [...absent.filter(({ gone }) => !gone).map(({ id }) => id), ...late]
  }

  /** Those of `members` that would keep the key if there were no others. */
  among(key: string, members: string[]): string[] {
    return this.#network.byDistance(Buffer.from(key), members).slice(0, KEEPERS)
  }

  /** Whether any of `found` only stands in for a member that this node misses, or that others say they miss. */
  areStandIns(key: string, found: string[], reported: string[] = []): boolean {
    return this.among(key, [...found, ...this.missing, ...reported]).some((id) => !found.includes(id))
  }

  /** The answers, by keeper, of a majority at least, unless one of them decides. */
  async poll<Answer>(question: Question<Answer>, signal: AbortSignal): Promise<Map<string, Answer>> {
    const { key, needsWitness = false } = question
    const answers = new Map<string, Answer>()
    const isDecided = (): boolean => question.decides !== undefined && [...answers.values()].some(question.decides)
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const keepers = (round === 0 && question.keepers) || (await this.find(key, signal, needsWitness))
      const hasMajority = (): boolean => {
        const answered = keepers.filter((keeper) => answers.has(keeper))
        return answered.length > keepers.length / 2 && this.#speakForCluster(answered, needsWitness)
      }
      await new Promise<void>((resolve, reject) => {
        const asked = keepers
          .filter((keeper) => !answers.has(keeper))
          .map(async (keeper) => {
            const answer = await this.hear(keeper, question.ask(keeper), signal)
            if (answer !== undefined) answers.set(keeper, answer)
            if (isDecided() || (question.majority && hasMajority())) resolve()
          })
        Promise.all(asked).then(() => resolve(), reject)
      })
      if (isDecided() || hasMajority()) return answers
    }
    throw this.unreachable()
  }

  /** One keeper's answer, or nothing if it fails or is late. This node's own is awaited however long it takes. */
  async hear<Answer>(keeper: string, pending: Promise<Answer>, signal: AbortSignal): Promise<Answer | undefined> {
    if (keeper === this.#network.id) return pending
    let answer: Answer | undefined
    const settled = pending.then((given) => (answer = given)).catch(() => {})
    await waitAtMost(PATIENCE_MS, signal, settled)
    if (answer === undefined) this.#requests.markSilent(keeper)
    return answer
  }

  unreachable(): BcastdError {
    const cause = this.#network.waitingFor ?? "no other member answers: see 'bcastd peers', and try again"
    const [dropped] = this.#requests.dropped
    const aside = dropped ? ` (${dropped[0]} was dropped: ${dropped[1]})` : ''
    return new BcastdError('unreachable', `cannot reach the cluster${aside}: ${cause}`)
  }

  /** A node that has joined knows whom it misses, so what it writes alone clashes with nothing. */
  #speakForCluster(members: string[], needsWitness: boolean): boolean {
    const mayBeAlone = this.#network.isFounder || (!needsWitness && this.#isReady())
    return members.some((id) => id !== this.#network.id || mayBeAlone)
  }
}
