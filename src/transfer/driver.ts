// The one way between swarm/, which decides, and the links, the store and the clock. There is no policy here: each event
// is handed to the swarm, and each of its actions to a subscription or a subscriber.
import { RangeSet } from '../base/range-set.ts'
import { Scope } from '../base/scope.ts'
import type { Mesh } from '../mesh/mesh.ts'
import type { Store } from '../store/store.ts'
import { TICK_MS } from '../swarm/messages.ts'
import { Swarm } from '../swarm/swarm.ts'
import type { Contacts } from './contacts.ts'
import type { Control } from './link/control.generated.ts'
import type { ChannelListener } from './link/source-link.ts'
import type { SubscriberLink } from './link/subscriber-link.ts'
import type { Subject } from './subject.ts'
import { Subscriber } from './subscriber.ts'
import { View } from './view.ts'

export interface DriverDeps {
  mesh: Mesh
  store: Store
  contacts: Contacts
  /** A subscriber says that a block is bad. */
  inspect(view: View, block: number): void
  /** Nothing is fetched or served any more. */
  onIdle(): void
}

/** Drives this node's swarm for one subject. `Subscriptions` adds the side that fetches. */
export class Driver {
  readonly swarm: Swarm
  readonly #deps: DriverDeps
  readonly #subject: Subject
  readonly #subscribers = new Map<string, Subscriber>()
  #ticker = setTimeout(() => this.#tick(), TICK_MS)
  #view?: View
  #attachment?: Scope

  constructor(deps: DriverDeps, subject: Subject) {
    const { mesh, contacts } = deps
    this.#deps = deps
    this.#subject = subject
    this.swarm = new Swarm({
      self: mesh.id,
      held: () => this.#view?.held ?? new RangeSet(),
      isForeign: (peer) => contacts.isForeign(peer),
      clusterSize: () => mesh.estimateSize(),
      random: Math.random,
      tell: (peer, message) => this.#subscribers.get(peer)?.tell(contacts.enclose(message)),
      send: (peer, blocks, urgent) => this.#view && this.#subscribers.get(peer)?.send(this.#view, blocks, urgent),
      withdraw: (peer, blocks) => this.#view && this.#subscribers.get(peer)?.withdraw(this.#view, blocks),
      inspect: (block) => this.#view && deps.inspect(this.#view, block),
    })
  }

  /** Looks for the subject in the store, where it may have appeared or been replaced. */
  attach(): void {
    if (this.#view && !this.#view.copy.removed) return
    this.#attachment?.[Symbol.dispose]()
    const view = (this.#view = View.find(this.#deps.store, this.#subject))
    if (!view) return
    const { swarm } = this
    // What a source has sent reaches the swarm through its subscription.
    const onHeld = (blocks: RangeSet, isFetched: boolean) =>
      isFetched || swarm.gained(view.outward(blocks), performance.now())
    const onLost = (blocks: RangeSet) => swarm.lost(view.outward(blocks), performance.now())
    const onWritten = (blocks: RangeSet) => this.#subscribers.forEach((subscriber) => subscriber.supply(view, blocks))
    view.volume.on('held', onHeld).on('lost', onLost).on('written', onWritten)
    this.#attachment = new Scope([])
    this.#attachment.defer(view.copy.retain())
    this.#attachment.defer(() => view.volume.off('held', onHeld).off('lost', onLost).off('written', onWritten))
    if (!view.held.isEmpty) swarm.gained(view.held, performance.now())
  }

  accept(link: SubscriberLink, channel: number): ChannelListener {
    const { peerId } = link
    const subscriber = new Subscriber(link, channel)
    const isCurrent = () => this.#subscribers.get(peerId) === subscriber
    this.#leave(peerId)
    this.#subscribers.set(peerId, subscriber)
    return {
      control: (control) => isCurrent() && this.#hear(peerId, subscriber, control),
      closed: () => isCurrent() && this.#leave(peerId),
    }
  }

  close(): void {
    clearTimeout(this.#ticker)
    this.#attachment?.[Symbol.dispose]()
  }

  #hear(peerId: string, subscriber: Subscriber, control: Control): void {
    const { upload } = this.swarm
    const now = performance.now()
    this.attach()
    if (control.type === 'request') upload.requested(peerId, subscriber.noteRequest(control), control.urgent, now)
    if (control.type === 'cancel') upload.cancelled(peerId, RangeSet.fromEdges(control.blocks))
    const message = control.type === 'tell' ? this.#deps.contacts.unwrap(control) : undefined
    if (message) upload.heard(peerId, message, now)
  }

  #leave(peerId: string): void {
    this.#subscribers.get(peerId)?.close()
    if (this.#subscribers.delete(peerId)) this.swarm.upload.left(peerId)
  }

  #tick(): void {
    this.#ticker = setTimeout(() => this.#tick(), this.swarm.tick(performance.now()))
    if (this.swarm.idle && this.#subscribers.size === 0) this.#deps.onIdle()
  }
}
