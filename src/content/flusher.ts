import { open } from 'node:fs/promises'
import { MIB } from './limits.ts'

const FLUSH_SIZE = 32 * MIB

/** Has the disk write large files while they are being filled, which leaves little for the final sync. */
export class Flusher {
  #unflushed = 0
  #flushing?: Promise<void>
  #failure?: unknown

  /** `size` more bytes have been written to the file at `path`. */
  wrote(path: Buffer, size: number): void {
    if (this.#failure) throw this.#failure
    this.#unflushed += size
    if (this.#unflushed < FLUSH_SIZE || this.#flushing) return
    this.#unflushed = 0
    this.#flushing = flush(path)
      .catch((error: unknown) => void (this.#failure = error))
      .finally(() => (this.#flushing = undefined))
  }

  /** The kernel reports a failed write only once, so the final sync would not see one that was met here. */
  async finish(): Promise<void> {
    await this.#flushing
    if (this.#failure) throw this.#failure
  }
}

async function flush(path: Buffer): Promise<void> {
  const file = await open(path)
  await file.datasync().finally(() => file.close())
}
