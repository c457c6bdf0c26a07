import { randomUUID } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { until } from '../content/waiting.ts'
import { contactOf, isPeerId } from './contacts.ts'
import type { Presence, Roster } from './control/roster.ts'
import type { Sessions } from './control/sessions.ts'
import type { Neighbours } from './membership/neighbours.ts'
import type { Contact, Handler, Profile } from './types.ts'
import { Echo, Question } from './wire.generated.ts'

const DEFAULT_TIMEOUT_MS = 5000
const MAX_TIMEOUT_MS = 10 * 60_000
/** Each hop gets this share of the time, so that it reports what it has before the one above gives up on it. */
const HOP_SHARE = 0.8
const MAX_COVERED = 512
const MAX_ID_LENGTH = 64

export interface SurveyResult {
  answers: (Contact & { body: Uint8Array })[]
  /** Members that gave no answer, though they are connected to someone or were lost only lately. */
  silent: string[]
}

interface Dependencies {
  roster: Roster
  sessions: Sessions
  neighbours: Neighbours
  profile(): Profile
}

/** Asks every node a question. It spreads along existing connections, and the answers gather on the way back. */
export class Surveys {
  readonly #deps: Dependencies
  readonly #handlers = new Map<string, Handler>()
  readonly #seen = new LRUCache<string, true>({ max: 16_384 })

  constructor(deps: Dependencies) {
    this.#deps = deps
    deps.sessions.onRequest('survey', async (body) => Echo.encode((await this.#spread(Question.decode(body))) as Echo))
  }

  on(topic: string, handler: Handler): void {
    this.#handlers.set(topic, handler)
  }

  ask(topic: string, body: Uint8Array, timeoutMs = DEFAULT_TIMEOUT_MS): Promise<SurveyResult> {
    const origin = this.#deps.profile().id
    return this.#spread({
      id: randomUUID(),
      topic,
      body: body as Question['body'],
      origin,
      timeoutMs,
      covered: [origin],
    })
  }

  async #spread(question: Question): Promise<SurveyResult> {
    if (question.id.length > MAX_ID_LENGTH || this.#seen.has(question.id)) return { answers: [], silent: [] }
    this.#seen.set(question.id, true)
    const timeoutMs = Math.ceil(Math.min(question.timeoutMs, MAX_TIMEOUT_MS))
    const covered = new Set(question.covered)
    const targets = this.#deps.roster.all().filter(({ peer }) => !covered.has(peer.id))
    // One that is mute to us may be well connected to others, so it is left open to them.
    for (const { peer, session } of targets) if (!session.isMute) covered.add(peer.id)
    const onward = Question.encode({
      ...question,
      timeoutMs: Math.floor(timeoutMs * HOP_SHARE),
      covered: [...covered].slice(-MAX_COVERED),
    })
    const echoes = await Promise.all([
      this.#answer(question, timeoutMs),
      ...targets.map((target) => relay(target, onward, timeoutMs)),
    ])
    const answers = new Map(echoes.flatMap((echo) => echo.answers).map((answer) => [answer.id, answer]))
    const silent = new Set([...this.#deps.neighbours.latelyLost, ...echoes.flatMap((echo) => echo.silent)])
    return { answers: [...answers.values()], silent: [...silent].filter((id) => !answers.has(id)) }
  }

  async #answer({ topic, body, origin }: Question, timeoutMs: number): Promise<SurveyResult> {
    const self = this.#deps.profile()
    const handler = this.#handlers.get(topic)
    if (!handler) return silenceOf(self)
    try {
      const answer = await until(Promise.resolve(handler(body, origin)), AbortSignal.timeout(timeoutMs))
      return { answers: [{ id: self.id, addresses: self.addresses, body: answer }], silent: [] }
    } catch {
      return silenceOf(self)
    }
  }
}

async function relay({ peer, session }: Presence, question: Uint8Array, timeoutMs: number): Promise<SurveyResult> {
  try {
    const { answers, silent } = Echo.decode(await session.ask('survey', question, timeoutMs))
    return {
      answers: answers
        .filter(({ id }) => isPeerId(id))
        .map(({ id, addresses, body }) => ({ ...contactOf(id, addresses), body })),
      silent: silent.filter(isPeerId),
    }
  } catch {
    return silenceOf(peer)
  }
}

const silenceOf = ({ id, temporary }: Profile): SurveyResult => ({ answers: [], silent: temporary ? [] : [id] })
