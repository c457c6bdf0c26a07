import type { Carrier } from '../../blocks/carrier.ts'
import { MIB } from '../../content/limits.ts'
import type { Note } from '../../swarm/messages.ts'
import { Control } from './control.generated.ts'
import { controlFrame, FrameKind, FrameReader, type Header } from './frames.ts'
import { noteFrame, readNote } from './notes.ts'

export interface WireListener {
  control(control: Control): void
  note(channel: number, note: Note): void
  block(header: Header, payload: Buffer): void
  /** `faulty`: the peer broke the protocol. */
  closed(error: unknown, faulty: boolean): void
}

/** A peer that lets this much pile up has stopped reading. */
const MAX_BACKLOG = 16 * MIB
/** More than a window of blocks cannot overtake the `moved` that precedes them. */
const MAX_EARLY = 64 * MIB

/**
 * Frames in both directions, in order, over the libp2p stream and later perhaps over a lane. Each side ends its part of
 * the stream with `moved`, and the other reads nothing from the lane before that, so no frame is lost or reordered.
 */
export class Wire {
  readonly #listener: WireListener
  readonly #stream: Carrier
  readonly #reader = new FrameReader((header, payload) => this.#dispatch(header, payload))
  #lane?: Carrier
  #outbox: Buffer[] = []
  /** What came over the lane before the peer's `moved`. Undefined after it. */
  #early?: Buffer[] = []
  #earlyBytes = 0
  #closed = false

  constructor(stream: Carrier, listener: WireListener) {
    this.#listener = listener
    this.#stream = stream
    stream.listen(
      (chunk, length) => this.#read(chunk, length),
      (error) => this.close(error),
    )
  }

  get carrier(): Carrier['kind'] {
    return (this.#lane ?? this.#stream).kind
  }

  get closed(): boolean {
    return this.#closed
  }

  send(control: Partial<Control>): void {
    this.#post(controlFrame(control))
  }

  sendNote(channel: number, note: Note): void {
    this.#post(noteFrame(channel, note))
  }

  /** Resolves when `frames` may be reused. */
  sendBlocks(frames: Buffer): Promise<void> {
    this.#flush()
    return new Promise((resolve) => this.#write(frames, () => resolve()))
  }

  moveTo(lane: Carrier): void {
    if (this.#closed || this.#lane) return lane.close()
    this.send({ type: 'moved' })
    this.#flush()
    this.#lane = lane
    lane.listen(
      (chunk, length) => {
        if (!this.#early) return this.#read(chunk, length)
        this.#early.push(Buffer.from(chunk.subarray(0, length)))
        if ((this.#earlyBytes += length) > MAX_EARLY) this.close(new Error('it sent too much ahead of moving'), true)
      },
      (error) => this.close(error ?? new Error('the lane was closed')),
    )
  }

  close(error?: unknown, faulty = false): void {
    if (this.#closed) return
    this.#closed = true
    this.#stream.close()
    this.#lane?.close()
    // Never in the middle of a listener's own call to `send`.
    queueMicrotask(() => this.#listener.closed(error, faulty))
  }

  #read(chunk: Buffer, length: number): void {
    try {
      if (!this.#closed) this.#reader.push(chunk, length)
    } catch (error) {
      this.close(error, true)
    }
  }

  #dispatch(header: Header, payload: Buffer): void {
    if (this.#closed) return
    if (header.kind === FrameKind.block || header.kind === FrameKind.packedBlock) this.#listener.block(header, payload)
    else if (header.kind === FrameKind.control) this.#obey(Control.decode(payload))
    else if (header.kind === FrameKind.note) {
      const note = readNote(header, payload)
      if (note) this.#listener.note(header.channel, note)
    }
  }

  #obey(control: Control): void {
    if (control.type !== 'moved') return this.#listener.control(control)
    const early = this.#early ?? []
    this.#early = undefined
    for (const chunk of early) this.#reader.push(chunk)
  }

  /** All that one event gives rise to goes out in one write. */
  #post(frame: Buffer): void {
    if (this.#outbox.push(frame) === 1) process.nextTick(() => this.#flush())
  }

  #flush(): void {
    const frames = this.#outbox
    if (frames.length === 0) return
    this.#outbox = []
    this.#write(frames.length === 1 ? frames[0]! : Buffer.concat(frames))
  }

  #write(bytes: Buffer, done?: () => void): void {
    const carrier = this.#lane ?? this.#stream
    if (carrier.backlog > MAX_BACKLOG) this.close(new Error('it has stopped reading'))
    try {
      if (!this.#closed) return carrier.write(bytes, done)
    } catch (error) {
      this.close(error)
    }
    done?.()
  }
}
