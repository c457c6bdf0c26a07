import { MIB } from '../../content/limits.ts'
import { contactOf, isPeerId } from '../contacts.ts'
import type { Contact } from '../types.ts'
import type { Reply } from '../wire.generated.ts'

/** Well below the limit on a message, which leaves room for the framing and the list of the silent. */
const PAGE_BYTES = MIB

type Answer = Contact & { body: Uint8Array }

export interface SurveyResult {
  answers: Answer[]
  /** Members that gave no answer, though they are connected to someone or were lost only lately. */
  silent: string[]
}

const sizeOf = ({ id, addresses, body }: Answer): number => id.length + addresses.join().length + body.length

/** At least one page, and each fits a message. */
export function pagesOf(answers: Answer[]): Answer[][] {
  const pages: Answer[][] = [[]]
  let room = PAGE_BYTES
  for (const answer of answers) {
    if (sizeOf(answer) > room) {
      pages.push([])
      room = PAGE_BYTES
    }
    pages.at(-1)!.push(answer)
    room -= sizeOf(answer)
  }
  return pages
}

/** The usable part of what a peer reports. An answer too large to pass on counts as silence. */
export function checkReply(reply: Reply): SurveyResult {
  const answers = reply.answers
    .filter(({ id }) => isPeerId(id))
    .map(({ id, addresses, body }) => ({ ...contactOf(id, addresses), body }))
  const oversized = answers.filter((answer) => sizeOf(answer) > PAGE_BYTES).map(({ id }) => id)
  return {
    answers: answers.filter((answer) => sizeOf(answer) <= PAGE_BYTES),
    silent: [...reply.silent.filter(isPeerId), ...oversized],
  }
}

/** Each node once. One that answered anybody is not silent. */
export function merge(results: SurveyResult[]): SurveyResult {
  const answers = new Map(results.flatMap((result) => result.answers).map((answer) => [answer.id, answer]))
  const silent = new Set(results.flatMap((result) => result.silent))
  return { answers: [...answers.values()], silent: [...silent].filter((id) => !answers.has(id)) }
}
