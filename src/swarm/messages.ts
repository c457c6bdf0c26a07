import { RangeSet } from '../base/range-set.ts'
import { Control } from './messages.generated.ts'

/** Opens a subscription, and asks for a place in a chain. */
export interface Join {
  type: 'join'
  blocks: RangeSet
  /** Another node has named this one. */
  referred: boolean
  /** Peers that have turned it down. */
  skip: string[]
  /** Peers that it has given up on, and whose place it takes. */
  oust: string[]
  /** Its own, if it has been found slow. */
  limit?: number
}

/** Where a node stands in its chain. */
export interface Position {
  /** The nodes before it, nearest first. */
  peers: string[]
  /** The chain's first node, for as long as that has nobody to follow. */
  head?: string
  /** The most blocks a second that it can relay, if it has been found slow. */
  limit?: number
  /** It takes from idle holders too. */
  helped?: boolean
}

/** From a subscriber to its source. */
export type Ask =
  | Join
  /** Opens a subscription to what the source holds. One that is `starved` has found nobody else. It passes on a `mesh` that it was told. */
  | { type: 'subscribe'; blocks: RangeSet; starved: boolean; mesh?: boolean }
  /** The same, but only to a holder that has nobody to serve in a chain. Any other is `busy`. */
  | { type: 'probe'; blocks: RangeSet }
  /** Replaces what it needs. */
  | { type: 'need'; blocks: RangeSet }
  /** This failed its hash. The source must answer with `lost`, or be expelled. */
  | { type: 'bad'; blocks: RangeSet }
  /** The source's uplink holds it to so many blocks a second. */
  | { type: 'slow'; limit?: number }
  /** It has heard nothing for a while. The source answers with `have`. */
  | { type: 'ping' }
  /** A node far down the chain, to which askers can be sent. */
  | { type: 'landmark'; peers: string[] }
  /** It is no longer the successor, and only waits for what it has requested. */
  | { type: 'leave' }

/** From a source to its subscriber. */
export type News =
  /** These are held. */
  | { type: 'have'; blocks: RangeSet; fetching: boolean }
  /** Makes the subscriber its successor, which may request these before they are held. */
  | ({ type: 'promise'; blocks: RangeSet } & Position)
  /** Held, but to be requested only when offered or overdue. */
  | { type: 'reserve'; blocks: RangeSet }
  /** Nobody else has been given these. */
  | { type: 'offer'; blocks: RangeSet }
  /** Neither held nor promised any more. */
  | { type: 'lost'; blocks: RangeSet }
  /** Others who are fetching. */
  | { type: 'peers'; peers: string[] }
  /** It takes no requests, or no more. Try these. */
  | { type: 'busy'; peers: string[] }
  /** It lacks most of what the subscriber needs, and is not fetching it. */
  | { type: 'useless' }
  /** Let your successor overtake you, in case it is faster. */
  | { type: 'yield' }
  /** This swarm is too large for a chain. */
  | { type: 'mesh' }

export type Message = Ask | News

const TYPES: Record<Message['type'], true> = {
  join: true,
  subscribe: true,
  probe: true,
  need: true,
  bad: true,
  slow: true,
  leave: true,
  landmark: true,
  ping: true,
  have: true,
  promise: true,
  reserve: true,
  offer: true,
  lost: true,
  peers: true,
  busy: true,
  useless: true,
  yield: true,
  mesh: true,
}
const MAX_PEERS = 16

export const encodeMessage = (message: Message): Uint8Array =>
  Control.encode({ ...message, blocks: 'blocks' in message ? message.blocks.edges : [] })

/** Returns nothing for a type that this version does not know. Throws if the bytes are malformed. */
export function decodeMessage(bytes: Uint8Array): Message | undefined {
  const control = Control.decode(bytes)
  if (!Object.hasOwn(TYPES, control.type)) return undefined
  if (control.peers.length > MAX_PEERS || control.peers.some((peer) => peer.includes('/')))
    throw new RangeError('a message names too many peers, or something that is no peer')
  return { ...control, blocks: RangeSet.fromEdges(control.blocks) } as Message
}

/** How often `Swarm.tick` is due, unless all is steady. Times are in milliseconds, on any steady clock. */
export const TICK_MS = 100
