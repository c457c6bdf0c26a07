import type { Stats } from 'node:fs'

/** The stamp of a file of which nothing is held. Its first write gives it a real one, whatever it held before. */
export const BLANK = Infinity
/** In place of a count of writers, while the first checks the stamp or the last renews it. */
const CHANGING = -1

/** Each entry's stamp, and how many writes to it are under way, in memory that all threads share. */
export class StampTable {
  readonly memory: SharedArrayBuffer
  readonly stamps: Float64Array
  readonly #writers: Int32Array

  static ofSize(entries: number): StampTable {
    return new StampTable(new SharedArrayBuffer(12 * entries))
  }

  constructor(memory: SharedArrayBuffer) {
    const entries = memory.byteLength / 12
    this.memory = memory
    this.stamps = new Float64Array(memory, 0, entries)
    this.#writers = new Int32Array(memory, 8 * entries, entries)
  }

  isBeingWritten(place: number): boolean {
    return Atomics.load(this.#writers, place) !== 0
  }

  /** Writes may overlap. The first of them voids the stamp if somebody else has changed the file. */
  beginWrite(place: number, stat: () => Stats | undefined): void {
    this.#count(place, 1, () => {
      const stamp = this.stamps[place]!
      if (stamp !== BLANK && stat()?.ctimeMs !== Math.abs(stamp)) this.void(place)
    })
  }

  /** The file must be hashed before it is trusted again. */
  void(place: number): void {
    this.stamps[place] = 0
  }

  /** The last of them carries the stamp forward. */
  endWrite(place: number, stat: () => Stats | undefined): void {
    this.#count(place, -1, () => {
      const sign = Math.sign(this.stamps[place]!)
      if (sign !== 0) this.stamps[place] = sign * (stat()?.ctimeMs ?? 0)
    })
  }

  /** Another thread is `CHANGING` for the length of one `stat`, so this spins. */
  #count(place: number, step: 1 | -1, atZero: () => void): void {
    for (;;) {
      const count = Atomics.load(this.#writers, place)
      const crosses = count === 0 || count + step === 0
      const next = crosses ? CHANGING : count + step
      if (count === CHANGING || Atomics.compareExchange(this.#writers, place, count, next) !== count) continue
      if (!crosses) return
      try {
        return atZero()
      } finally {
        Atomics.store(this.#writers, place, count + step)
      }
    }
  }
}
