import type { Carrier } from './carrier.ts'
import { type Frame, FrameKind, FrameReader } from './frames.ts'
import type { Incoming } from './incoming.ts'
import { type Reporter, troubleOf } from './jobs.ts'
import { Sender, type SenderDeps } from './sender.ts'

export interface PipeDeps extends Pick<SenderDeps, 'relay' | 'compressor' | 'limit'> {
  report: Reporter
  /** Takes in commands that are on their way from another thread. */
  catchUp(): void
  /** Only the libp2p stream has messages. Throwing drops the peer. */
  onMessage?: (payload: Buffer) => void
}

const TRAFFIC_MS = 500

/** A lane or a libp2p stream, as a mover sees it: the runs that are expected down it, and those that are owed to it. */
export class Pipe {
  readonly sender: Sender
  readonly #deps: PipeDeps
  /** By the key of their piece. */
  readonly #expected = new Map<number, Incoming[]>()
  #carrier?: Carrier
  #bytes = 0
  #reportIsDue = false
  #closed = false

  constructor(deps: PipeDeps) {
    this.#deps = deps
    this.sender = new Sender({ ...deps, onSent: (bytes) => this.#count(bytes), onError: (error) => this.close(error) })
  }

  connect(carrier: Carrier): void {
    if (this.#closed) return carrier.close()
    const reader = new FrameReader((frame) => this.#take(frame))
    const read = (chunk: Buffer, length: number) => {
      try {
        if (!this.#closed) reader.push(chunk, length)
      } catch (error) {
        this.close(error, true)
      }
    }
    this.#carrier = carrier
    this.#deps.relay.on('full', this.#pause).on('drained', this.#resume)
    carrier.listen(read, (error) => this.close(error ?? new Error('it was closed')))
    this.#deps.report({ type: 'connected' })
    this.sender.connect(carrier)
  }

  expect(incoming: Incoming): void {
    this.#expected.set(incoming.key, [...(this.#expected.get(incoming.key) ?? []), incoming])
    if (this.#deps.relay.isFull) this.#pause()
  }

  forget(incoming: Incoming): void {
    const others = this.#expected.get(incoming.key)?.filter((other) => other !== incoming) ?? []
    if (others.length > 0) this.#expected.set(incoming.key, others)
    else this.#expected.delete(incoming.key)
  }

  /** Call it before a report that ends a job, so that whoever sees the job's result sees its traffic too. */
  reportTraffic(): void {
    if (this.#bytes > 0) this.#deps.report({ type: 'traffic', bytes: this.#bytes })
    this.#bytes = 0
  }

  close(error?: unknown, faulty = false): void {
    if (this.#closed) return
    this.#closed = true
    this.#deps.relay.off('full', this.#pause).off('drained', this.#resume)
    this.#carrier?.close()
    this.sender.close()
    for (const incoming of [...this.#expected.values()].flat()) incoming.cancel()
    this.reportTraffic()
    this.#deps.report({ type: 'done', trouble: error === undefined ? undefined : troubleOf(error, faulty) })
  }

  readonly #pause = (): void => {
    if (this.#expected.size > 0) this.#carrier?.pause()
  }
  readonly #resume = (): void => this.#carrier?.resume()

  #take(frame: Frame): void {
    if (frame.kind === FrameKind.message) this.#deps.onMessage?.(frame.payload)
    else if (frame.kind === FrameKind.hashes) {
      this.#deps.catchUp()
      for (const incoming of this.#expected.get(frame.key) ?? []) incoming.learnHashes(frame.payload)
    } else if (frame.kind === FrameKind.block || frame.kind === FrameKind.packedBlock) {
      this.#count(frame.bytes.length)
      if (!this.#takerOf(frame)) this.#deps.catchUp()
      // A block that nothing awaits was cancelled while on its way.
      this.#takerOf(frame)?.take(frame)
    }
  }

  #takerOf({ key, index }: Frame): Incoming | undefined {
    return this.#expected.get(key)?.find((incoming) => incoming.hashes && incoming.awaits(index))
  }

  #count(bytes: number): void {
    this.#bytes += bytes
    if (this.#reportIsDue) return
    this.#reportIsDue = true
    setTimeout(() => {
      this.#reportIsDue = false
      this.reportTraffic()
    }, TRAFFIC_MS).unref()
  }
}
