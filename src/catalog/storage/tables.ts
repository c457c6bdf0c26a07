import type { BatchOptions } from 'classic-level'
import type { Sublevel } from './sublevel.ts'

/** Values must not be changed in place. */
export interface Table<Value> {
  get(key: string): Value | undefined
  set(key: string, value: Value): void
  delete(key: string): void
}

type Encoding = 'json' | 'view'
type Write = { type: 'put'; key: string; value: unknown; valueEncoding: Encoding } | { type: 'del'; key: string }

/** Maps that live in the database. A change shows at once, and stays in memory only until a commit has written it. */
export class Tables {
  readonly #sublevel: Sublevel
  readonly #unwritten = new Map<string, Write>()
  #next: { options: BatchOptions<string, unknown>; written: Promise<void> } | undefined
  /** Resolves when the commits so far have ended, well or not. */
  idle: Promise<void> = Promise.resolve()

  constructor(sublevel: Sublevel) {
    this.#sublevel = sublevel
  }

  open<Value>(folder: string, valueEncoding: Encoding = 'json'): Table<Value> {
    const options = { keyEncoding: 'utf8', valueEncoding }
    // A sublevel copies each operation of a batch once more, which slows a node that takes in a whole catalog.
    const prefix = this.#sublevel.prefixKey(`${folder}/`, 'utf8')
    const stage = (write: Write) => void this.#unwritten.set(write.key, write)
    return {
      get: (name) => {
        const key = prefix + name
        const write = this.#unwritten.get(key)
        if (!write) return this.#sublevel.db.getSync<string, Value>(key, options)
        return write.type === 'put' ? (write.value as Value) : undefined
      },
      set: (name, value) => stage({ type: 'put', key: prefix + name, value, valueEncoding }),
      delete: (name) => stage({ type: 'del', key: prefix + name }),
    }
  }

  /**
   * Writes all changes or none, and leaves them to the next commit if it fails. One batch goes at a time, or an older
   * value could overtake a newer. Those who wait meanwhile share the next.
   */
  commit({ sync }: { sync: boolean }): Promise<void> {
    if (!this.#next) {
      const options = {}
      this.#next = { options, written: this.idle.then(() => this.#write(options)) }
      this.idle = this.#next.written.catch(() => {})
    }
    this.#next.options.sync ||= sync
    return this.#next.written
  }

  async #write(options: BatchOptions<string, unknown>): Promise<void> {
    this.#next = undefined
    const writes = [...this.#unwritten.values()]
    await this.#sublevel.db.batch(writes, options)
    for (const write of writes) if (this.#unwritten.get(write.key) === write) this.#unwritten.delete(write.key)
  }
}

/** Adds to the sorted list under `key`, unless it is there. */
export function include(table: Table<string[]>, key: string, item: string): void {
  const items = table.get(key) ?? []
  if (!items.includes(item)) table.set(key, [...items, item].sort())
}

export function exclude(table: Table<string[]>, key: string, item: string): void {
  const items = table.get(key) ?? []
  if (!items.includes(item)) return
  if (items.length === 1) table.delete(key)
  else table.set(key, items.toSpliced(items.indexOf(item), 1))
}
