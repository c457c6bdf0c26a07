import { randomUUID } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { BcastdError } from '../../base/errors.ts'
import { until } from '../../base/waiting.ts'
import { EMPTY } from '../control/channel.ts'
import type { Presence, Roster } from '../control/roster.ts'
import type { Sessions } from '../control/sessions.ts'
import type { Neighbours } from '../membership/neighbours.ts'
import type { Handler, Profile } from '../types.ts'
import { Reply, Question } from '../wire.generated.ts'
import { checkReply, merge, pagesOf, type SurveyResult } from './replies.ts'

const DEFAULT_TIMEOUT_MS = 5000
const MAX_TIMEOUT_MS = 10 * 60_000
/** Each hop gets this share of the time, so that it reports what it has before the one above gives up on it. */
const HOP_SHARE = 0.8
const MAX_COVERED = 512
const MAX_ID_LENGTH = 64
/** From one peer, for one question. That is room for over 100,000 nodes' progress. */
const MAX_PAGES = 64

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
  /** By question and peer: the pages that have come ahead of a reply. */
  readonly #ahead = new Map<string, SurveyResult[]>()

  constructor(deps: Dependencies) {
    this.#deps = deps
    deps.sessions.onRequest('survey', (body, from) => this.#reply(Question.decode(body), from))
    deps.sessions.onRequest('echo', (body, from) => {
      const reply = Reply.decode(body)
      const pages = this.#ahead.get(`${reply.question}/${from}`)
      if (!pages || pages.length >= MAX_PAGES) throw new BcastdError('refused', 'no more answers are awaited')
      pages.push(checkReply(reply))
      return EMPTY
    })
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

  async #reply(question: Question, asker: string): Promise<Uint8Array> {
    const { answers, silent } = await this.#spread(question)
    const [first, ...rest] = pagesOf(answers) as Reply['answers'][]
    for (const page of rest) {
      const reply = Reply.encode({ question: question.id, answers: page })
      await this.#deps.roster.get(asker)?.session.call('echo', reply)
    }
    return Reply.encode({ answers: first, silent })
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
    const replies = await Promise.all([
      this.#answer(question, timeoutMs),
      ...targets.map((target) => this.#relay(target, question.id, onward, timeoutMs)),
    ])
    return merge([...replies, { answers: [], silent: this.#deps.neighbours.latelyLost }])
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

  async #relay(
    { peer, session }: Presence,
    id: string,
    question: Uint8Array,
    timeoutMs: number,
  ): Promise<SurveyResult> {
    const pages: SurveyResult[] = []
    this.#ahead.set(`${id}/${peer.id}`, pages)
    try {
      pages.push(checkReply(Reply.decode(await session.ask('survey', question, timeoutMs))))
    } catch {
      pages.push(silenceOf(peer))
    }
    this.#ahead.delete(`${id}/${peer.id}`)
    return merge(pages)
  }
}

const silenceOf = ({ id, temporary }: Profile): SurveyResult => ({ answers: [], silent: temporary ? [] : [id] })
