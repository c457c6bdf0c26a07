// Kademlia's geometry, and whom it makes a node stay connected to.
import { hash } from 'node:crypto'
import { peerIdFromString } from '@libp2p/peer-id'
import { LRUCache } from 'lru-cache'

/** A node connects to every other node of its neighbourhood, and the neighbourhood has at most this many others. */
export const NEIGHBOURHOOD_SIZE = 20
/** Connections into each bucket beyond the neighbourhood. */
const BUCKET_SIZE = 2
const POSITION_BITS = 32

export interface Placed {
  id: string
  position: number
}

/** The first 32 bits of the hash by which Kademlia places `key`: enough to order the nodes of a cluster. */
export const positionOf = (key: Uint8Array): number => hash('sha256', key, 'buffer').readUInt32BE()

const positions = new LRUCache<string, number>({
  max: 4096,
  memoMethod: (id) => positionOf(peerIdFromString(id).toMultihash().bytes),
})

export const placePeer = (id: string): Placed => ({ id, position: positions.memo(id) })

export const distance = (a: number, b: number): number => (a ^ b) >>> 0

/** How many leading bits two positions share. To a node at `a`, this is the bucket that `b` lies in. */
export const sharedBits = (a: number, b: number): number => Math.clz32(a ^ b)

export const nearestFirst = <T extends Placed>(nodes: T[], position: number): T[] =>
  nodes.toSorted((a, b) => distance(a.position, position) - distance(b.position, position) || (a.id < b.id ? -1 : 1))

/**
 * A node's neighbourhood is the widest prefix of its position that few enough others share. This is that prefix's
 * length. All who share it come to the same length, and in a small cluster it is zero.
 */
export function neighbourhoodBits(self: number, others: Placed[]): number {
  const firstTooMany = nearestFirst(others, self)[NEIGHBOURHOOD_SIZE]
  return firstTooMany ? Math.min(sharedBits(self, firstTooMany.position) + 1, POSITION_BITS) : 0
}

/** A node knows all of its neighbourhood and enough beyond to see where it ends, and so what share of all nodes it is. */
export function estimateSize(self: number, others: Placed[]): number {
  const bits = neighbourhoodBits(self, others)
  return (others.filter(({ position }) => sharedBits(self, position) >= bits).length + 1) * 2 ** bits
}

/** Those of `others` to be connected to: the neighbourhood, and the first few of each bucket beyond it. */
export function chooseNeighbours<T extends Placed>(self: number, others: T[]): T[] {
  const bits = neighbourhoodBits(self, others)
  const seen = new Map<number, number>()
  return others.filter(({ position }) => {
    const bucket = sharedBits(self, position)
    const earlier = seen.get(bucket) ?? 0
    seen.set(bucket, earlier + 1)
    return bucket >= bits || earlier < BUCKET_SIZE
  })
}

/** True for exactly one of any two nodes, and for about half of a node's peers. */
export const dialsFirst = (self: number, other: number): boolean => self < other === (distance(self, other) % 2 === 0)
