import type { Stream } from '@libp2p/interface'
import { Batch } from '../../base/batch.ts'
import { type Carrier, streamCarrier } from '../../blocks/carrier.ts'
import { encodeFrame } from '../../blocks/frames.ts'
import type { Trouble } from '../../blocks/jobs.ts'
import type { MainThread, Task } from '../../blocks/thread.ts'
import { MIB } from '../../content/limits.ts'
import { Control } from './control.generated.ts'

export interface WireListener {
  /** Throwing drops the peer. */
  control(control: Control): void
  /** Bytes of blocks have passed. */
  traffic(bytes: number): void
  closed(trouble?: Trouble): void
}

/** A peer that lets this much pile up has stopped reading. */
const MAX_BACKLOG = 16 * MIB

/** A link's libp2p stream. It carries every message, in order, and the blocks that take no lane. */
export class Wire {
  readonly pipe: Task
  closed = false
  readonly #carrier: Carrier
  /** All that one event gives rise to goes out in one write. */
  readonly #outbox = new Batch<Buffer>((frames) => this.#write(frames), queueMicrotask)
  #trouble?: Trouble

  constructor(thread: MainThread, stream: Stream, listener: WireListener) {
    this.#carrier = streamCarrier(stream)
    // A copy, since what is decoded points into it.
    const onMessage = (payload: Buffer) => listener.control(Control.decode(new Uint8Array(payload)))
    this.pipe = thread.adopt(this.#carrier, onMessage, (report) => {
      if (report.type === 'traffic') listener.traffic(report.bytes)
      if (report.type !== 'done') return
      this.closed = true
      listener.closed(this.#trouble ?? report.trouble)
    })
  }

  send(control: Partial<Control>): void {
    this.#outbox.add(encodeFrame({}, Control.encode(control)))
  }

  close(trouble?: Trouble): void {
    this.#trouble ??= trouble
    this.closed = true
    this.pipe.order({ type: 'cancel' })
  }

  #write(frames: Buffer[]): void {
    if (this.#carrier.backlog > MAX_BACKLOG) this.close({ message: 'it has stopped reading' })
    if (!this.closed) this.#carrier.write(frames.length === 1 ? frames[0]! : Buffer.concat(frames))
  }
}
