/** Honest members skip far fewer numbers than this at once. */
export const STRETCH = 2 ** 20

/** Numbers that no count reaches. So many that two which are picked at random differ. */
export const FAR_NUMBERS = [2 ** 47, 2 ** 48] as const

const stretchOf = (number: number): number => Math.floor(number / STRETCH)

/**
 * How far a count that starts at 0 has got, given the numbers seen in any order: the highest of each stretch, rising.
 * It does not cross an empty stretch, so a faulty member would have to sign about a billion records to use the numbers
 * up, and not just one.
 */
export type Count = readonly number[]

export function counting(count: Count, number: number): Count {
  if (number >= FAR_NUMBERS[0]) return count
  const rival = count.find((highest) => stretchOf(highest) === stretchOf(number)) ?? -1
  if (number <= rival) return count
  return [...count.filter((highest) => highest !== rival), number].sort((a, b) => a - b)
}

/** The count as far as its first gap. */
export function reached(count: Count): Count {
  const gap = count.findIndex((highest, index) => stretchOf(highest) > stretchOf(count[index - 1] ?? 0) + 1)
  return gap < 0 ? count : count.slice(0, gap)
}
