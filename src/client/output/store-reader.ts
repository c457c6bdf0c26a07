// The store is not trusted to stay as the daemon left it: a reader may be hours behind its fetch. So each block is
// hashed here, in the very buffer that is handed on, and the daemon is asked to hash only once damage has been met.
import { constants } from 'node:fs'
import type { Tally } from '../../api/types.ts'
import { BcastdError } from '../../base/errors.ts'
import { RangeSet } from '../../base/range-set.ts'
import { TimeSlice } from '../../base/time-slice.ts'
import type { Entry, FileEntry } from '../../content/manifest.ts'
import { type RawPath, rawToBytes } from '../../content/raw-path.ts'
import { fetchEvents } from '../calls.ts'
import type { Connection } from '../connection.ts'
import { below, readFully, shown, withFile } from '../disk.ts'
import type { FetchOptions } from '../options.ts'
import { BlockHashes } from './block-hashes.ts'
import type { Clones } from './clones.ts'
import { Cursor, MAX_RUN_BYTES, type OutputRun } from './cursor.ts'
import type { Selection } from './selection.ts'
import { throwStoreFailure } from './store-failure.ts'

/** Verified bytes of a file. */
export interface Span {
  entry: FileEntry
  position: number
  bytes: Buffer
}

interface SpanOptions {
  /** Default: the whole selection. */
  entries?: Entry[]
  anyOrder?: boolean
  /** These are verified where they lie, and only what they lack is given. */
  clones?: Clones
  /** Without this, a span's bytes are valid only until the next is asked for. */
  keep?: boolean
}

/** The store did not give what it should have. */
class Damage extends Error {
  readonly path: RawPath

  constructor(path: RawPath, cause?: unknown) {
    const problem = `the store does not give back what was written to ${shown(path)}: check its disk`
    super('damage in the store', { cause: cause ?? new BcastdError('failed', problem) })
    this.path = path
  }
}

/** A fetch whose bytes are read from the store's own files as soon as they are there. */
export class StoreReader {
  readonly selection: Selection
  readonly #connection: Connection
  readonly #ref: string
  readonly #options: FetchOptions
  readonly #hashes: BlockHashes
  readonly #timeSlice: TimeSlice
  #result?: Tally

  constructor(connection: Connection, ref: string, selection: Selection, options: FetchOptions) {
    this.selection = selection
    this.#connection = connection
    this.#ref = ref
    this.#options = options
    this.#hashes = new BlockHashes(connection, ref, selection, options.signal)
    this.#timeSlice = new TimeSlice(options.signal)
  }

  /** Set once `spans` has ended. */
  get result(): Tally | undefined {
    return this.#result
  }

  /** Runs the fetch. Every byte is in exactly one span, and they come in order unless `anyOrder`. */
  async *spans(options: SpanOptions = {}): AsyncGenerator<Span> {
    const cursor = new Cursor({ layout: this.selection.layout, entries: options.entries ?? this.selection.entries })
    for (let repair = false; ; repair = true) {
      const { blocksLeft } = cursor
      try {
        return yield* this.#spansUntilDamage(cursor, { ...options, repair })
      } catch (error) {
        if (!(error instanceof Damage)) throw error
        if (repair && cursor.blocksLeft === blocksLeft) {
          return await throwStoreFailure(this.#connection, { ref: this.#ref, path: error.path }, error.cause)
        }
        options.clones?.distrust()
      }
    }
  }

  /** Runs the fetch, and gives its bytes in buffers that the caller may keep. */
  async *chunks(): AsyncGenerator<Uint8Array> {
    for await (const { bytes } of this.spans({ keep: true })) yield bytes
  }

  /** Fetches it for a retry, which then has nothing left to download. If that fails, the retry will say why. */
  async intoStore(): Promise<void> {
    try {
      for await (const _ of this.#result ? [] : this.spans({ entries: [] }));
    } catch {
      this.#options.signal?.throwIfAborted()
    }
  }

  checkOpen(): void {
    this.#connection.checkOpen(this.#options.signal)
  }

  async *#spansUntilDamage(
    cursor: Cursor,
    { anyOrder, clones, keep, repair }: SpanOptions & { repair: boolean },
  ): AsyncGenerator<Span> {
    const reused = keep ? undefined : Buffer.allocUnsafeSlow(MAX_RUN_BYTES)
    for await (const stored of this.#fetch({ repair })) {
      const ready = (await clones?.advance(stored)) ?? (anyOrder ? stored : RangeSet.of(0, stored.nextAbsent()))
      for (const run of cursor.advance(ready)) {
        const size = this.selection.layout.sizeOfBlocks([[run.start, run.end]])
        const bytes = reused?.subarray(0, size) ?? Buffer.allocUnsafe(size)
        await this.#read(run, bytes, clones)
        const right = await this.#hashes.match(bytes, { start: run.start, readyEnd: ready.end })
        if (!right) throw new Damage(below(this.selection.storedRoot, run.wanted[0]!.entry.path))
        for (const { entry, position, offset, length } of run.wanted) {
          await this.#timeSlice.step()
          this.checkOpen()
          if (!clones?.pathOf(entry)) yield { entry, position, bytes: bytes.subarray(offset, offset + length) }
        }
      }
    }
  }

  /** The blocks that the store has, again whenever there are more. With `repair`, the daemon has just hashed them. */
  async *#fetch({ repair }: { repair: boolean }): AsyncGenerator<RangeSet> {
    for await (const next of fetchEvents(this.#connection, this.#ref, { ...this.#options, clientVerifies: !repair })) {
      if (next.event === 'progress') yield RangeSet.fromEdges(next.ready)
      if (next.event !== 'done') continue
      const { fetchedBytes = 0, patchBytes = 0, savedBytes = 0 } = this.#result ?? {}
      this.#result = {
        fetchedBytes: fetchedBytes + next.fetchedBytes,
        reusedBytes: Math.max(0, next.reusedBytes - fetchedBytes),
        patchBytes: patchBytes + next.patchBytes,
        savedBytes: savedBytes + next.savedBytes,
      }
      yield this.selection.layout.allBlocks
    }
  }

  async #read({ extents }: OutputRun, into: Buffer, clones?: Clones): Promise<void> {
    for (const { entry, position, offset, length } of extents) {
      await this.#timeSlice.step()
      const path = clones?.pathOf(entry) ?? below(this.selection.storedRoot, entry.path)
      const fill = (fd: number) => readFully(fd, into.subarray(offset, offset + length), position)
      let filled: boolean
      try {
        // A FIFO in a file's place must not stop this thread.
        filled = withFile(rawToBytes(path), constants.O_RDONLY | constants.O_NONBLOCK, fill)
      } catch (error) {
        throw new Damage(path, error)
      }
      if (!filled) throw new Damage(path)
    }
  }
}
