import { Claim, Comparison, Differences, Empty, News, Query, Records, Verdict, Wanted } from './messages.generated.ts'

/** The most records, or ids of records, in one message. */
export const PAGE = 256
/** The most branches in one comparison. */
export const MAX_PROBES = 64
export const MAX_TOLD = 1024

export interface Codec<Message> {
  encode(message: Partial<Message>): Uint8Array
  decode(bytes: Uint8Array): Message
}

export interface Method<Request, Response> {
  name: string
  request: Codec<Request>
  response: Codec<Response>
}

/** A codec that refuses a message whose lists are longer than `limits`. */
function bounded<Message>(
  codec: Codec<Message> & { decode(bytes: Uint8Array, options: { limits: object }): Message },
  limits: Partial<Record<keyof Message, number>>,
): Codec<Message> {
  return { encode: (message) => codec.encode(message), decode: (bytes) => codec.decode(bytes, { limits }) }
}

const records = bounded<Records>(Records, { records: PAGE })

export const TELL: Method<News, Empty> = {
  name: 'catalog/1/tell',
  request: bounded<News>(News, { records: PAGE, ids: PAGE, told: MAX_TOLD }),
  response: Empty,
}

export const FETCH: Method<Wanted, Records> = {
  name: 'catalog/1/fetch',
  request: bounded<Wanted>(Wanted, { ids: PAGE }),
  response: records,
}

export const COMPARE: Method<Comparison, Differences> = {
  name: 'catalog/1/compare',
  request: bounded<Comparison>(Comparison, { probes: MAX_PROBES }),
  response: bounded<Differences>(Differences, { ids: MAX_PROBES * 1024, branches: MAX_PROBES * 16 }),
}

export const CLAIM: Method<Claim, Verdict> = {
  name: 'catalog/1/claim',
  request: Claim,
  response: bounded<Verdict>(Verdict, { missing: PAGE }),
}

export const QUERY: Method<Query, Records> = { name: 'catalog/1/query', request: Query, response: records }
