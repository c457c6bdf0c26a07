export const shuffled = <T>(items: Iterable<T>, random = Math.random): T[] =>
  [...items]
    .map((item) => ({ item, rank: random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item)
