import type { Control } from './link/control.generated.ts'
import type { Subscription, SubscriptionListener } from './link/subscriber-link.ts'
import { Seed, type SeedDeps } from './seed.ts'
import { keyOf, type Subject } from './subject.ts'

/** One `Seed` for each subject that a peer subscribes to or this node fetches, for as long as either goes on. */
export class Seeds {
  readonly #deps: SeedDeps
  readonly #seeds = new Map<string, Seed>()

  constructor(deps: SeedDeps) {
    this.#deps = deps
  }

  accept(subscription: Subscription, subscribe: Control): SubscriptionListener {
    if (!/^[0-9a-f]{64}$/.test(subscribe.id)) throw new Error('it subscribes to something that is not an id')
    const subject = { id: subscribe.id, firstBlock: subscribe.firstBlock }
    const seed = this.#open(subject)
    const closed = () => {
      seed.leave(subscription)
      this.#closeIfIdle(subject, seed)
    }
    try {
      seed.subscribe(subscription, subscribe)
    } catch (error) {
      closed()
      throw error
    }
    return {
      control: (control) => seed.hear(subscription, control),
      note: (note) => seed.note(subscription, note),
      closed,
    }
  }

  /** Until `leave` is called, subscribers are told that more is coming, and `onSubscriber` is told of each. */
  join(subject: Subject, onSubscriber: (peerId: string) => void): { subscribers: string[]; leave: () => void } {
    const seed = this.#open(subject)
    seed.startFetching(onSubscriber)
    const leave = () => {
      seed.stopFetching()
      this.#closeIfIdle(subject, seed)
    }
    return { subscribers: seed.subscribers, leave }
  }

  #open(subject: Subject): Seed {
    const seed = this.#seeds.get(keyOf(subject)) ?? new Seed(this.#deps, subject)
    this.#seeds.set(keyOf(subject), seed)
    return seed
  }

  #closeIfIdle(subject: Subject, seed: Seed): void {
    if (!seed.idle || this.#seeds.get(keyOf(subject)) !== seed) return
    this.#seeds.delete(keyOf(subject))
    seed.close()
  }
}
