import { open } from 'node:fs/promises'
import { MIB } from '../../content/limits.ts'
import { fsPath } from '../../content/raw-path.ts'
import type { Destination, Run } from './copy-run.ts'

const FLUSH_SIZE = 32 * MIB

/** Has the disk write large files while they are copied, which leaves little for the daemon's final sync. */
export class Flusher {
  readonly #destination: Destination
  #unflushed = 0
  #flushing?: Promise<void>
  #failure?: unknown

  constructor(destination: Destination) {
    this.#destination = destination
  }

  note({ size, parts }: Run): void {
    if (this.#failure) throw this.#failure
    this.#unflushed += size
    if (this.#unflushed < FLUSH_SIZE || this.#flushing || parts.length > 1) return
    this.#unflushed = 0
    this.#flushing = this.#flush(fsPath(this.#destination.root, parts[0]!.entry.path))
      .catch((error: unknown) => void (this.#failure = error))
      .finally(() => (this.#flushing = undefined))
  }

  /** The kernel reports a failed write only once, so the daemon's sync would not see one that was met here. */
  async finish(): Promise<void> {
    await this.#flushing
    if (this.#failure) throw this.#failure
  }

  async #flush(path: Buffer): Promise<void> {
    const file = await open(path)
    await file.datasync().finally(() => file.close())
  }
}
