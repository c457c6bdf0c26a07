import type { Stream } from '@libp2p/interface'
import type { Trouble } from '../../blocks/jobs.ts'
import { newTicket } from '../../blocks/lane.ts'
import type { Threads } from '../../blocks/threads.ts'
import { MAX_THREADS } from '../../content/limits.ts'
import type { Control } from './control.generated.ts'
import { type LanePorts, type Pipes } from './lanes.ts'
import type { ChannelListener } from './source-link.ts'
import { Wire } from './wire.ts'

export interface SubscriberLinkDeps {
  threads: Threads
  ports: LanePorts
  /** Given the message that opens a channel. */
  accept(link: SubscriberLink, open: Control): ChannelListener
  onSent(bytes: number): void
  onClosed(trouble?: Trouble): void
}

const MAX_CHANNELS = 4096

/** This node's link to a peer that fetches from it. */
export class SubscriberLink {
  readonly peerId: string
  readonly wire: Wire
  readonly #deps: SubscriberLinkDeps
  readonly #channels = new Map<number, ChannelListener>()
  /** By the number that requests give. The first is the stream. */
  readonly #sets: Pipes[]
  #theirThreads = 0
  /** The threads on both sides that the last set was made for. */
  #offered = ''
  #openLanes = 0

  constructor(peerId: string, stream: Stream, deps: SubscriberLinkDeps) {
    this.peerId = peerId
    this.#deps = deps
    this.wire = new Wire(deps.threads.main, stream, {
      control: (control) => this.#handle(control),
      traffic: (bytes) => deps.onSent(bytes),
      closed: (trouble) => {
        for (const channel of this.#channels.keys()) this.#end(channel)
        for (const pipe of this.#sets.flat()) pipe.order({ type: 'cancel' })
        deps.onClosed(trouble)
      },
    })
    this.#sets = [[this.wire.pipe]]
  }

  get hasLanes(): boolean {
    return this.#openLanes > 0
  }

  pipes(laneSet: number): Pipes {
    const pipes = this.#sets[laneSet]
    if (!pipes) throw new Error('it names lanes that it was not given')
    return pipes
  }

  /** Offers a lane for each thread of whichever side has more, if lanes were asked for and either side has grown. */
  async offerLanes(): Promise<void> {
    if (this.#theirThreads === 0) return
    const listeners = this.#deps.ports.port === undefined ? [] : await this.#deps.ports.listeners().catch(() => [])
    const shape = `${this.#theirThreads} ${listeners.length}`
    if (shape === this.#offered || this.wire.closed) return
    this.#offered = shape
    const count = listeners.length && Math.max(listeners.length, this.#theirThreads)
    const lanes = Array.from({ length: count }, (_, lane) => ({
      ...listeners[lane % listeners.length]!,
      ...newTicket(),
    }))
    this.#sets.push(lanes.map(({ thread, id, key }) => this.#accept(thread, { id, key })))
    for (const { thread } of listeners) thread.flush()
    const invitations = lanes.map(({ port, id, key }) => ({ port, id, key: new Uint8Array(key) }))
    this.wire.send({ type: 'lanes', laneSet: this.#sets.length - 1, invitations })
  }

  #accept(thread: Threads['all'][number], ticket: ReturnType<typeof newTicket>) {
    let connected = false
    return thread.start({ type: 'accept', ticket }, (report) => {
      if (report.type === 'traffic') this.#deps.onSent(report.bytes)
      if (report.type === 'connected') this.#openLanes += Number((connected = true))
      if (report.type === 'done' && connected) this.#openLanes--
    })
  }

  #handle(control: Control): void {
    if (control.type === 'ask-lanes') this.#askLanes(control)
    else if (control.type === 'open') this.#open(control)
    else if (control.type === 'leave') this.#end(control.channel)
    else this.#channels.get(control.channel)?.control(control)
  }

  #askLanes({ threads }: Control): void {
    if (threads <= this.#theirThreads || threads > MAX_THREADS || this.#theirThreads > 1)
      throw new Error('it asks for too many lanes')
    this.#theirThreads = threads
    this.#deps.threads.expectBulk()
    void this.offerLanes()
  }

  #open(open: Control): void {
    if (this.#channels.has(open.channel) || this.#channels.size >= MAX_CHANNELS)
      throw new Error('it opens too many channels')
    this.#channels.set(open.channel, this.#deps.accept(this, open))
  }

  #end(channel: number): void {
    this.#channels.get(channel)?.closed()
    this.#channels.delete(channel)
  }
}
