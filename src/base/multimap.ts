/** Values listed by a key that several may share. */
export class Multimap<Key, Value> {
  readonly #groups = new Map<Key, Value[]>()

  /** The group itself and not a copy. Sorting it in place makes the next sort cheap. */
  get(key: Key): Value[] {
    return this.#groups.get(key) ?? []
  }

  add(key: Key, value: Value): void {
    const group = this.#groups.get(key)
    if (group) group.push(value)
    else this.#groups.set(key, [value])
  }

  delete(key: Key, value: Value): void {
    const group = this.get(key)
    const index = group.indexOf(value)
    if (index >= 0) group.splice(index, 1)
    if (group.length === 0) this.#groups.delete(key)
  }
}
