/** A number that looks random, and on which all nodes agree without a message. */
export function rankOf(peer: string): number {
  let rank = 0
  for (let index = 0; index < peer.length; index++) rank = mix(rank, peer.charCodeAt(index))
  return rank
}

export function mix(a: number, b: number): number {
  let bits = Math.imul(a ^ Math.imul(b + 1, 0x9e3779b1), 0x85ebca6b)
  bits = Math.imul(bits ^ (bits >>> 15), 0xc2b2ae35)
  return bits ^ (bits >>> 16)
}
