import { RangeSet } from '../base/range-set.ts'
import { Scope } from '../base/scope.ts'
import type { Mesh } from '../mesh/mesh.ts'
import type { Store } from '../store/store.ts'
import { type News, type Note, TICK_MS } from '../swarm/messages.ts'
import { Server } from '../swarm/server.ts'
import type { Control } from './link/control.generated.ts'
import type { Subscription } from './link/subscriber-link.ts'
import type { Subject } from './subject.ts'
import { View } from './view.ts'

export interface SeedDeps {
  mesh: Mesh
  store: Store
  isForeign(peerId: string): boolean
  /** A subscriber says that a block is bad. Resolves once its piece has been checked. */
  inspect(view: View, block: number): Promise<void>
}

/** Serves one subject: joins the swarm's `Server` to the store, the links and the clock. */
export class Seed {
  /** Set while this node fetches the subject too, and called for each new subscriber. */
  #onSubscriber?: (peerId: string) => void
  readonly #deps: SeedDeps
  readonly #subject: Subject
  readonly #server: Server
  readonly #subscriptions = new Map<string, Subscription>()
  #view?: View
  #attachment?: Scope
  #newsTimer?: NodeJS.Timeout
  #ticker?: NodeJS.Timeout

  constructor(deps: SeedDeps, subject: Subject) {
    this.#deps = deps
    this.#subject = subject
    this.#server = new Server({
      held: () => this.#view?.held ?? new RangeSet(),
      rations: () => this.#view?.isWholeVolume ?? false,
      send: (peerId, news) => this.#send(peerId, news),
      upload: (peerId, blocks) => this.#subscriptions.get(peerId)?.upload(blocks, this.#view!),
      random: Math.random,
    })
  }

  get idle(): boolean {
    return this.#subscriptions.size === 0 && !this.#onSubscriber
  }

  get subscribers(): string[] {
    return this.#server.subscribers
  }

  startFetching(onSubscriber: (peerId: string) => void): void {
    this.#onSubscriber = onSubscriber
    this.#server.fetching = true
    if (this.#attach()) for (const [start, end] of this.#view!.held) this.#gained(start, end)
  }

  stopFetching(): void {
    this.#onSubscriber = undefined
    this.#server.fetching = false
  }

  subscribe(subscription: Subscription, { blocks, starved }: Control): void {
    const { peerId } = subscription
    const need = RangeSet.fromEdges(blocks)
    this.#server.leave(peerId, performance.now())
    this.#subscriptions.set(peerId, subscription)
    this.#attach()
    this.#server.subscribe(peerId, { need, starved, foreign: this.#deps.isForeign(peerId) }, performance.now())
    this.#keepTicking()
    this.#onSubscriber?.(peerId)
  }

  hear(subscription: Subscription, { type, id }: Control): void {
    if (type === 'ask-hashes') subscription.send({ type: 'hashes', id, data: this.#deps.store.index.piece(id)?.hashes })
  }

  note(subscription: Subscription, { type, blocks }: Note): void {
    const { peerId } = subscription
    if (type === 'request') this.#server.request(peerId, blocks)
    else if (type === 'got') this.#server.got(peerId, blocks, performance.now())
    else if (type === 'bad') void this.#ownUp(subscription, blocks.next())
    else if (type === 'need') {
      this.#attach()
      this.#server.need(peerId, blocks, performance.now())
      this.#keepTicking()
    }
  }

  leave(subscription: Subscription): void {
    if (this.#subscriptions.get(subscription.peerId) !== subscription) return
    this.#subscriptions.delete(subscription.peerId)
    this.#server.leave(subscription.peerId, performance.now())
  }

  close(): void {
    clearTimeout(this.#newsTimer)
    clearInterval(this.#ticker)
    this.#attachment?.[Symbol.dispose]()
  }

  /** Looks for the subject in the store, where it may have appeared or been replaced. Returns whether it has. */
  #attach(): boolean {
    if (this.#view && !this.#view.copy.removed) return false
    this.#attachment?.[Symbol.dispose]()
    const view = (this.#view = View.find(this.#deps.store, this.#subject))
    if (!view) return false
    const onHeld = (block: number) => view.isWholeVolume && this.#gained(block, block + 1)
    const onLost = (blocks: RangeSet) => this.#server.lost(view.outward(blocks), performance.now())
    view.volume.on('held', onHeld).on('lost', onLost)
    this.#attachment = new Scope([])
    this.#attachment.defer(view.copy.retain())
    this.#attachment.defer(() => view.volume.off('held', onHeld).off('lost', onLost))
    return true
  }

  #gained(start: number, end: number): void {
    this.#announceIn(this.#server.herald.gained(start, end, performance.now()))
  }

  #announceIn(delayMs: number | undefined): void {
    if (delayMs === undefined) return
    this.#newsTimer ??= setTimeout(() => {
      this.#newsTimer = undefined
      this.#announceIn(this.#server.herald.takeTurn())
    }, delayMs)
  }

  #keepTicking(): void {
    if (!this.#server.wantsTicks) return
    this.#ticker ??= setInterval(() => this.#server.tick(performance.now()), TICK_MS)
  }

  /** If the block turns out to be right here, the subscriber gets no answer, and one of the two is at fault. */
  async #ownUp(subscription: Subscription, block: number): Promise<void> {
    if (this.#view?.held.has(block)) await this.#deps.inspect(this.#view, block)
    if (block !== Infinity && !this.#view?.held.has(block))
      subscription.sendNote({ type: 'lost', blocks: RangeSet.of(block, block + 1) })
  }

  #send(peerId: string, news: News): void {
    const subscription = this.#subscriptions.get(peerId)
    if ('blocks' in news) return subscription?.sendNote(news)
    const peers = 'peers' in news ? news.peers.flatMap((id) => this.#deps.mesh.peer(id) ?? []) : []
    subscription?.send({ type: news.type, peers: peers.filter(({ temporary }) => !temporary) })
  }
}
