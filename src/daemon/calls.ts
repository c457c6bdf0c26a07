import * as z from 'zod'
import { withDeadline } from '../base/waiting.ts'
import { asBuffer } from '../content/hash.ts'
import type { Mesh } from '../mesh/mesh.ts'

/** A question that one daemon puts to another. Both ways it travels as JSON, and unknown fields are dropped. */
export interface Call<Question, Answer> {
  /** Ends in its version, such as `push/1`. */
  name: string
  question: z.ZodType<Question>
  answer: z.ZodType<Answer>
}

export interface Surveyed<Answer> {
  answers: Map<string, Answer>
  silent: string[]
}

const MAX_TEXT_LENGTH = 1000

export const wireDigest = z.string().regex(/^[0-9a-f]{64}$/)
export const wireText = z.string().transform((text) => text.slice(0, MAX_TEXT_LENGTH))

const encode = (message: unknown): Uint8Array => Buffer.from(JSON.stringify(message))
const decode = <Message>(schema: z.ZodType<Message>, body: Uint8Array): Message =>
  schema.parse(JSON.parse(asBuffer(body).toString()))

/** Typed and checked questions, for one peer or for the whole cluster. */
export class Calls {
  readonly #mesh: Mesh

  constructor(mesh: Mesh) {
    this.#mesh = mesh
  }

  answer<Q, A>(call: Call<Q, A>, handler: (question: Q) => A | Promise<A>): void {
    const handle = async (body: Uint8Array) => encode(await handler(decode(call.question, body)))
    this.#mesh.onRequest(call.name, handle)
    this.#mesh.onSurvey(call.name, handle)
  }

  ask<Q, A>(peerId: string, call: Call<Q, A>, question: Q, within: { signal: AbortSignal; ms: number }): Promise<A> {
    return withDeadline(within.signal, within.ms, async (signal) =>
      decode(call.answer, await this.#mesh.request(peerId, call.name, encode(question), signal)),
    )
  }

  /** A node whose answer makes no sense counts as silent. */
  async survey<Q, A>(call: Call<Q, A>, question: Q, signal: AbortSignal, timeoutMs?: number): Promise<Surveyed<A>> {
    const heard = await this.#mesh.survey(call.name, encode(question), { signal, timeoutMs })
    const surveyed: Surveyed<A> = { answers: new Map(), silent: [...heard.silent] }
    for (const { id, body } of heard.answers) {
      try {
        surveyed.answers.set(id, decode(call.answer, body))
      } catch {
        surveyed.silent.push(id)
      }
    }
    return surveyed
  }
}
