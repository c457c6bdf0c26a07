import type { Stream } from '@libp2p/interface'
import type { Trouble } from '../../blocks/jobs.ts'
import type { Threads } from '../../blocks/threads.ts'
import { MAX_THREADS } from '../../content/limits.ts'
import type { Control } from './control.generated.ts'
import { type Pipes } from './lanes.ts'
import { Wire } from './wire.ts'

export interface ChannelListener {
  /** Throwing drops the peer. */
  control(control: Control): void
  closed(trouble?: Trouble): void
}

export interface SourceLinkDeps {
  threads: Threads
  /** Where the source's lanes are, if they should be tried. */
  laneHost(): string | undefined
  onReceived(bytes: number): void
  onLaneFailed(trouble: Trouble): void
  onClosed(trouble?: Trouble): void
}

/** What a request names, and what its blocks then come down. */
export interface Route {
  laneSet: number
  pipes: Pipes
}

/** A link with no channel is kept this long, since the next broadcast will probably want the same peer. */
const IDLE_MS = 10 * 60_000
/** A lane opens sooner than this unless its port is blocked. Requests then take the stream while it goes on trying. */
const LANE_WAIT_MS = 400
/** Each side asks for a new set once, when it starts its workers. */
const MAX_SETS = 4

/** This node's link to a peer that it fetches from: a stream, and lanes once there is much to fetch. */
export class SourceLink {
  readonly wire: Wire
  readonly #deps: SourceLinkDeps
  readonly #channels = new Map<number, ChannelListener>()
  readonly #sets: Pipes[] = []
  readonly #idle: NodeJS.Timeout
  #lanes?: Route
  #opening?: PromiseWithResolvers<void>
  #askedWith = 0
  #lastChannel = 0
  #laneHeardAt = 0

  constructor(stream: Stream, deps: SourceLinkDeps) {
    this.#deps = deps
    this.#idle = setTimeout(() => this.#channels.size > 0 || this.wire.close(), IDLE_MS).unref()
    this.wire = new Wire(deps.threads.main, stream, {
      control: (control) =>
        control.type === 'lanes' ? this.#dial(control) : this.#channels.get(control.channel)?.control(control),
      traffic: (bytes) => deps.onReceived(bytes),
      closed: (trouble) => this.#end(trouble),
    })
  }

  get hasLanes(): boolean {
    return this.#lanes !== undefined
  }

  /** Returns the new channel's number. */
  open(listener: ChannelListener): number {
    if (this.wire.closed) throw new Error('the link has closed')
    this.#channels.set(++this.#lastChannel, listener)
    return this.#lastChannel
  }

  leave(channel: number): void {
    if (this.#channels.delete(channel)) this.wire.send({ type: 'leave', channel })
    if (!this.wire.closed) this.#idle.refresh()
  }

  /** Asks for a lane for each thread, unless it has. If the result is given, bulk requests should wait for it. */
  wantLanes(): Promise<void> | undefined {
    const { threads } = this.#deps
    if (this.#deps.laneHost() === undefined) return undefined
    threads.expectBulk()
    if (this.#askedWith < threads.all.length) {
      if (this.#askedWith === 0) {
        this.#opening = Promise.withResolvers()
        setTimeout(() => this.#stopWaiting(), LANE_WAIT_MS).unref()
      }
      this.#askedWith = threads.all.length
      this.wire.send({ type: 'ask-lanes', threads: this.#askedWith })
    }
    return this.#opening?.promise
  }

  /** What is urgent takes the stream, where it does not queue behind a large fetch in the sockets' buffers. */
  route({ urgent }: { urgent: boolean }): Route {
    return !urgent && this.#lanes ? this.#lanes : { laneSet: 0, pipes: [this.wire.pipe] }
  }

  /** A lane that a firewall has forgotten gives no error, only silence. */
  leaveSilentLane(silentMs: number): void {
    if (this.#lanes && performance.now() - this.#laneHeardAt > silentMs)
      this.#loseLanes({ message: 'it has gone silent' })
  }

  #dial({ laneSet, invitations }: Control): void {
    const { threads } = this.#deps
    if (this.#askedWith === 0 || this.#sets.length >= MAX_SETS || invitations.length > MAX_THREADS)
      throw new Error('it offers lanes unasked')
    const host = this.#deps.laneHost()
    if (host === undefined || invitations.length === 0) return this.#stopWaiting()
    let unconnected = invitations.length
    const pipes: Pipes = invitations.map(({ port, ...ticket }, lane) =>
      threads.all[lane % threads.all.length]!.start({ type: 'dial', host, port, ticket }, (report) => {
        this.#laneHeardAt = performance.now()
        if (report.type === 'traffic') this.#deps.onReceived(report.bytes)
        else if (report.type === 'connected' && --unconnected === 0) this.#use({ laneSet, pipes })
        else if (report.type !== 'done' || !report.trouble || this.wire.closed) return
        else if (unconnected === 0) this.#loseLanes(report.trouble)
        else this.#giveUp(pipes, report.trouble)
      }),
    )
    this.#sets.push(pipes)
  }

  #use(route: Route): void {
    if (route.laneSet > (this.#lanes?.laneSet ?? 0)) this.#lanes = route
    this.#stopWaiting()
  }

  /** No request has named these, so the link goes on as it was. */
  #giveUp(pipes: Pipes, trouble: Trouble): void {
    for (const pipe of pipes) pipe.order({ type: 'cancel' })
    this.#deps.onLaneFailed(trouble)
    this.#stopWaiting()
  }

  /** What was on its way is lost, so its subscriptions begin again on a new link. */
  #loseLanes(trouble: Trouble): void {
    if (this.#channels.size > 0 && !trouble.faulty) this.#deps.onLaneFailed(trouble)
    this.wire.close(trouble)
  }

  #stopWaiting(): void {
    this.#opening?.resolve()
    this.#opening = undefined
  }

  #end(trouble?: Trouble): void {
    clearTimeout(this.#idle)
    for (const pipe of this.#sets.flat()) pipe.order({ type: 'cancel' })
    this.#stopWaiting()
    this.#deps.onClosed(trouble)
    const listeners = [...this.#channels.values()]
    this.#channels.clear()
    for (const listener of listeners) listener.closed(trouble)
  }
}
