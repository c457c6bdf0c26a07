import type { Database } from '../base/database.ts'

/** A small table of JSON values in the daemon's share of the database. A `put` is on disk when it returns. */
export class JsonTable<Value> {
  readonly #db: Database
  readonly #sublevel

  constructor(db: Database, name: string) {
    this.#db = db
    this.#sublevel = db.sublevel<string, Value>(['daemon', name], { valueEncoding: 'json' })
  }

  get(key: string): Promise<Value | undefined> {
    return this.#sublevel.get(key)
  }

  entries(): Promise<[string, Value][]> {
    return this.#sublevel.iterator().all()
  }

  put(key: string, value: Value): Promise<void> {
    return this.#db.batch<string, Value>([{ type: 'put', sublevel: this.#sublevel, key, value }], { sync: true })
  }

  delete(key: string): Promise<void> {
    return this.#sublevel.del(key)
  }
}
