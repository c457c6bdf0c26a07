import type { PlacedFile } from '../../content/layout.ts'
import { BLOCK_SIZE, MIB } from '../../content/limits.ts'
import type { FileEntry } from '../../content/manifest.ts'

export const MAX_SPAN = MIB

/** Bytes `start` up to `end` of a file. */
export interface Span {
  entry: FileEntry
  start: number
  end: number
}

/** Goes once through some files' bytes, as far as a fetch has come. */
export class Cursor {
  readonly #files: PlacedFile[]
  #index = 0
  #position = 0

  constructor(files: PlacedFile[]) {
    this.#files = files
  }

  /** What lies below block `readyBelow` and was not given before. */
  *advance(readyBelow: number): Generator<Span> {
    for (; this.#index < this.#files.length; this.#index++, this.#position = 0) {
      const { entry, address } = this.#files[this.#index]!
      const ready = Math.min(entry.size, readyBelow * BLOCK_SIZE - address)
      while (this.#position < ready) {
        const start = this.#position
        this.#position = Math.min(ready, start + MAX_SPAN)
        yield { entry, start, end: this.#position }
      }
      if (this.#position < entry.size) return
    }
  }
}
