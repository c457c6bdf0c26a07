import { type Block, blockPool } from '../../blocks/buffer-pool.ts'
import type { Carrier } from '../../blocks/carrier.ts'
import type { Ticket } from '../../blocks/lane.ts'
import { unpack } from '../../blocks/zstd.ts'
import type { Note } from '../../swarm/messages.ts'
import type { Control } from './control.generated.ts'
import { FrameKind, HEADER_SIZE, type Header } from './frames.ts'
import { Wire } from './wire.ts'

/** What a fetch does with all that arrives on its channel. Throwing drops the peer. */
export interface ChannelListener {
  control(control: Control): void
  note(note: Note): void
  /** Takes over the block. */
  block(index: number, block: Block, wireBytes: number): void
  closed(faulty: boolean): void
}

export interface Channel {
  send(control: Partial<Control>): void
  sendNote(note: Note): void
  close(): void
}

export interface SourceLinkDeps {
  onReceived(bytes: number): void
  onTicket(ticket: Ticket): void
  onClosed(error: unknown, faulty: boolean): void
}

/** A link with no channel is kept this long, since the next broadcast will probably want the same peer. */
const IDLE_MS = 10 * 60_000

/** This node's link to a peer that it fetches from. Each subscription is a channel on it. */
export class SourceLink {
  readonly wire: Wire
  heardAt = performance.now()
  readonly #channels = new Map<number, ChannelListener>()
  readonly #idle: NodeJS.Timeout
  #lastChannel = 0
  #askedForLane = false

  constructor(stream: Carrier, deps: SourceLinkDeps) {
    this.#idle = setTimeout(() => this.inUse || this.wire.close(), IDLE_MS).unref()
    this.wire = new Wire(stream, {
      control: (control) => {
        this.heardAt = performance.now()
        if (control.type !== 'lane') return this.#channels.get(control.channel)?.control(control)
        if (!this.#askedForLane || this.wire.carrier === 'lane') throw new Error('it offers a lane unasked')
        deps.onTicket({ id: control.id, key: control.data })
      },
      note: (channel, note) => {
        this.heardAt = performance.now()
        this.#channels.get(channel)?.note(note)
      },
      block: (header, payload) => {
        this.heardAt = performance.now()
        deps.onReceived(HEADER_SIZE + payload.length)
        this.#deliver(header, payload)
      },
      closed: (error, faulty) => {
        clearTimeout(this.#idle)
        deps.onClosed(error, faulty)
        for (const listener of this.#channels.values()) listener.closed(faulty)
        this.#channels.clear()
      },
    })
  }

  get inUse(): boolean {
    return this.#channels.size > 0
  }

  askForLane(): void {
    if (!this.#askedForLane) this.wire.send({ type: 'ask-lane' })
    this.#askedForLane = true
  }

  open(listener: ChannelListener): Channel {
    if (this.wire.closed) throw new Error('the link has closed')
    const channel = ++this.#lastChannel
    this.#channels.set(channel, listener)
    return {
      send: (control) => this.wire.send({ ...control, channel }),
      sendNote: (note) => this.wire.sendNote(channel, note),
      close: () => {
        if (this.#channels.delete(channel)) this.wire.send({ type: 'leave', channel })
        if (!this.wire.closed) this.#idle.refresh()
      },
    }
  }

  #deliver({ kind, channel, number }: Header, payload: Buffer): void {
    const listener = this.#channels.get(channel)
    if (!listener) return blockPool.give(payload)
    const arrived = kind === FrameKind.packedBlock ? { bytes: unpack(payload), packed: payload } : { bytes: payload }
    listener.block(number, arrived, HEADER_SIZE + payload.length)
  }
}
