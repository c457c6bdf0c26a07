function editDistance(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, column) => column)
  for (let line = 0; line < from.length; line++) {
    const row = [line + 1]
    for (let column = 0; column < to.length; column++) {
      const replace = above[column]! + (from[line] === to[column] ? 0 : 1)
      row.push(Math.min(replace, above[column + 1]! + 1, row[column]! + 1))
    }
    above = row
  }
  return above[to.length]!
}

export function nearest(typed: string, known: string[]): { name: string; distance: number } {
  return known
    .map((name) => ({ name, distance: editDistance(typed, name) }))
    .reduce((best, next) => (next.distance < best.distance ? next : best))
}

/** A key under the wrong heading, or under none, is nearer to its namesake than to any look-alike. */
export function nearestKey(typed: string, known: string[]): string {
  const lastPart = (key: string) => key.slice(key.lastIndexOf('.') + 1)
  const namesakes = known.filter((key) => lastPart(key) === lastPart(typed))
  return nearest(typed.toLowerCase(), namesakes.length > 0 ? namesakes : known).name
}
