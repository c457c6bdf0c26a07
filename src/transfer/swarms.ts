import type { Logger } from 'pino'
import type { Threads } from '../blocks/threads.ts'
import type { Mesh } from '../mesh/mesh.ts'
import type { Settings } from '../settings/settings.ts'
import type { Store } from '../store/store.ts'
import type { Volume } from '../store/volume.ts'
import { Contacts } from './contacts.ts'
import { Driver, type DriverDeps } from './driver.ts'
import type { Control } from './link/control.generated.ts'
import { Links } from './link/links.ts'
import type { ChannelListener } from './link/source-link.ts'
import type { SubscriberLink } from './link/subscriber-link.ts'
import type { SearchTarget } from './search.ts'
import { nameOfSubject, type Subject, subjectOf } from './subject.ts'
import { Subscriptions } from './subscriptions.ts'

export interface SwarmsDeps extends Pick<DriverDeps, 'inspect'> {
  mesh: Mesh
  store: Store
  threads: Threads
  log: Logger
}

export type SwarmsSettings = Pick<Settings, 'zone' | 'lane' | 'limit' | 'stallTimeoutMs'>

/** One driver for each subject that a peer subscribes to or this node fetches, for as long as either goes on. */
export class Swarms {
  readonly links: Links
  readonly stallTimeoutMs: number
  readonly #deps: SwarmsDeps & { contacts: Contacts }
  readonly #drivers = new Map<string, Driver>()
  readonly #subscriptions = new WeakMap<Driver, Subscriptions>()

  constructor(deps: SwarmsDeps, { zone, lane, limit, stallTimeoutMs }: SwarmsSettings) {
    const accept = (link: SubscriberLink, open: Control) => this.#accept(link, open)
    this.#deps = { ...deps, contacts: new Contacts(deps.mesh, zone) }
    this.stallTimeoutMs = stallTimeoutMs
    this.links = new Links({ ...deps, accept }, { lane, downloadLimit: limit.download })
    // Each running download listens for new peers.
    deps.mesh.setMaxListeners(0)
  }

  /** The volume's running download, or a new one. Make a demand of it at once. */
  subscriptionsOf(volume: Volume, target: SearchTarget): Subscriptions {
    const driver = this.#driverOf(subjectOf(target))
    driver.attach()
    if (!driver.swarm.download) {
      const deps = { ...this.#deps, links: this.links, volume, swarm: driver.swarm }
      this.#subscriptions.set(driver, new Subscriptions(deps, { ...target, stallTimeoutMs: this.stallTimeoutMs }))
    }
    return this.#subscriptions.get(driver)!
  }

  stop(): void {
    this.links.stop()
    for (const driver of this.#drivers.values()) driver.close()
  }

  #accept(link: SubscriberLink, { id, firstBlock, channel }: Control): ChannelListener {
    if (!/^[0-9a-f]{64}$/.test(id)) throw new Error('it subscribes to something that is not an id')
    return this.#driverOf({ id, firstBlock }).accept(link, channel)
  }

  #driverOf(subject: Subject): Driver {
    const name = nameOfSubject(subject)
    const onIdle = () => {
      this.#drivers.get(name)?.close()
      this.#drivers.delete(name)
    }
    if (!this.#drivers.has(name)) this.#drivers.set(name, new Driver({ ...this.#deps, onIdle }, subject))
    return this.#drivers.get(name)!
  }
}
