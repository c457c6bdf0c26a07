import type { RangeSet } from '../../base/range-set.ts'
import type { Carrier } from '../../blocks/carrier.ts'
import type { LaneListener } from '../../blocks/lane.ts'
import type { Note } from '../../swarm/messages.ts'
import { type BlockReader, BlockSender, type Uplink } from './block-sender.ts'
import type { Control } from './control.generated.ts'
import { Wire } from './wire.ts'

/** One peer's subscription, as its source sees it. */
export interface Subscription {
  readonly peerId: string
  send(control: Partial<Control>): void
  sendNote(note: Note): void
  upload(blocks: RangeSet, reader: BlockReader): void
}

/** Throwing drops the peer. */
export interface SubscriptionListener {
  control(control: Control): void
  note(note: Note): void
  closed(): void
}

export interface SubscriberLinkDeps {
  uplink: Uplink
  lanes: LaneListener
  accept(subscription: Subscription, subscribe: Control): SubscriptionListener
  onSent(bytes: number): void
  onClosed(error: unknown, faulty: boolean): void
}

const MAX_CHANNELS = 4096

/** This node's link to a peer that fetches from it. */
export class SubscriberLink {
  readonly wire: Wire
  readonly #peerId: string
  readonly #deps: SubscriberLinkDeps
  readonly #sender: BlockSender
  readonly #channels = new Map<number, SubscriptionListener>()
  #voidTicket?: () => void

  constructor(peerId: string, stream: Carrier, deps: SubscriberLinkDeps) {
    this.#peerId = peerId
    this.#deps = deps
    this.wire = new Wire(stream, {
      control: (control) => this.#handle(control),
      note: (channel, note) => this.#channels.get(channel)?.note(note),
      block: () => {
        throw new Error('it sends blocks to its source')
      },
      closed: (error, faulty) => {
        this.#voidTicket?.()
        for (const channel of this.#channels.keys()) this.#end(channel)
        deps.onClosed(error, faulty)
      },
    })
    this.#sender = new BlockSender(this.wire, deps.uplink, (bytes) => deps.onSent(bytes))
  }

  #handle(control: Control): void {
    if (control.type === 'ask-lane') this.#invite()
    else if (control.type === 'subscribe') this.#subscribe(control)
    else if (control.type === 'leave') this.#end(control.channel)
    else this.#channels.get(control.channel)?.control(control)
  }

  #invite(): void {
    if (this.#voidTicket || this.#deps.lanes.port === undefined) return
    const [ticket, voidTicket] = this.#deps.lanes.invite((lane) => this.wire.moveTo(lane))
    this.#voidTicket = voidTicket
    this.wire.send({ type: 'lane', id: ticket.id, data: ticket.key })
  }

  #subscribe(subscribe: Control): void {
    const { channel } = subscribe
    if (this.#channels.has(channel) || this.#channels.size >= MAX_CHANNELS)
      throw new Error('it opens too many channels')
    const subscription: Subscription = {
      peerId: this.#peerId,
      send: (control) => this.wire.send({ ...control, channel }),
      sendNote: (note) => this.wire.sendNote(channel, note),
      upload: (blocks, reader) => this.#sender.add(channel, blocks, reader),
    }
    this.#channels.set(channel, this.#deps.accept(subscription, subscribe))
  }

  #end(channel: number): void {
    this.#channels.get(channel)?.closed()
    this.#channels.delete(channel)
    this.#sender.cancel(channel)
  }
}
