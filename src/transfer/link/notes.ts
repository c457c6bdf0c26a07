import { RangeSet } from '../../base/range-set.ts'
import type { Note } from '../../swarm/messages.ts'
import { FrameKind, HEADER_SIZE, type Header, writeHeader } from './frames.ts'

// Notes outnumber all other frames, so they are laid out by hand: protobuf took a twelfth of a busy daemon's time.

/** By their number on the wire. */
const TYPES: Note['type'][] = ['need', 'request', 'got', 'bad', 'have', 'reserve', 'offer', 'lost']
const EDGE_SIZE = 4

export function noteFrame(channel: number, { type, blocks: { edges } }: Note): Buffer {
  const length = edges.length * EDGE_SIZE
  const frame = Buffer.allocUnsafe(HEADER_SIZE + length)
  writeHeader(frame, 0, { kind: FrameKind.note, length, channel, number: TYPES.indexOf(type) })
  for (let index = 0; index < edges.length; index++) frame.writeUInt32BE(edges[index]!, HEADER_SIZE + index * EDGE_SIZE)
  return frame
}

/** Undefined for a type that this version does not know. Throws if the payload is not a set. */
export function readNote({ number }: Header, payload: Buffer): Note | undefined {
  const type = TYPES[number]
  if (!type) return undefined
  const edges: number[] = []
  for (let at = 0; at < payload.length; at += EDGE_SIZE) edges.push(payload.readUInt32BE(at))
  return { type, blocks: RangeSet.fromEdges(edges) }
}
