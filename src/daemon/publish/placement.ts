interface Placed {
  zone?: string
}

/** The candidate in the zone that has the fewest copies. Among equals, the first. */
export function nextReplica<Candidate extends Placed>(
  candidates: Candidate[],
  copies: Placed[],
): Candidate | undefined {
  const copiesBeside = ({ zone }: Placed) => copies.filter((copy) => copy.zone === zone).length
  return candidates.toSorted((a, b) => copiesBeside(a) - copiesBeside(b))[0]
}
