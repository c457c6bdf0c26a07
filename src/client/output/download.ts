import type { Fetched } from '../../api/types.ts'
import { Breather } from '../../content/breather.ts'
import { BcastdError } from '../../content/errors.ts'
import { RangeSet } from '../../content/range-set.ts'
import { fsPath } from '../../content/raw-path.ts'
import { fetchEvents } from '../calls.ts'
import type { Connection } from '../connection.ts'
import { below, readFully, shown, withFile } from '../disk.ts'
import type { FetchOptions } from '../options.ts'
import { Cursor, type Span } from './cursor.ts'
import type { Selection } from './selection.ts'
import { throwStoreFailure } from './store-failure.ts'

/** One fetch, whose bytes are read from the store's own files as soon as the daemon has verified them. */
export class Download {
  readonly selection: Selection
  readonly #connection: Connection
  readonly #ref: string
  readonly #options: FetchOptions
  #result?: Fetched

  constructor(connection: Connection, ref: string, selection: Selection, options: FetchOptions) {
    this.selection = selection
    this.#connection = connection
    this.#ref = ref
    this.#options = options
  }

  /** Set once `spans` has ended. */
  get result(): Fetched | undefined {
    return this.#result
  }

  /** Runs the fetch. Every selected byte is in exactly one span, and they come in order unless `anyOrder`. */
  async *spans({ anyOrder = false } = {}): AsyncGenerator<Span> {
    const cursor = new Cursor(this.selection)
    const breather = new Breather(this.#options.signal)
    for await (const next of fetchEvents(this.#connection, this.#ref, this.#options)) {
      if (next.event === 'start') continue
      const ready = next.event === 'done' ? this.selection.layout.allBlocks : RangeSet.fromEdges(next.ready)
      for (const span of cursor.advance(anyOrder ? ready : RangeSet.of(0, ready.nextAbsent()))) {
        await breather.step()
        this.#connection.checkOpen()
        yield span
      }
      if (next.event === 'done') this.#result = next
    }
  }

  /** Fetches it for a retry, which then has nothing left to download. If that fails, the retry will say why. */
  async intoStore(): Promise<void> {
    try {
      for await (const _ of this.#result ? [] : this.spans());
    } catch {
      this.#options.signal?.throwIfAborted()
    }
  }

  /** Runs the fetch, and gives its bytes in buffers that the caller may keep. */
  async *chunks(): AsyncGenerator<Uint8Array> {
    for await (const span of this.spans()) yield await this.read(span, Buffer.allocUnsafe(span.end - span.start))
  }

  /** Reads a span into the start of `buffer`, and returns that part. */
  async read({ entry, start, end }: Span, buffer: Buffer): Promise<Buffer> {
    const { storedRoot } = this.selection
    const bytes = buffer.subarray(0, end - start)
    try {
      if (withFile(fsPath(storedRoot, entry.path), 'r', (fd) => readFully(fd, bytes, start))) return bytes
      throw new BcastdError('failed', `${shown(below(storedRoot, entry.path))} was cut short: run "bcastd verify"`)
    } catch (error) {
      return throwStoreFailure(this.#connection, { ref: this.#ref, path: below(storedRoot, entry.path) }, error)
    }
  }
}
