import { join } from 'node:path'
import { LRUCache } from 'lru-cache'
import type { Logger } from 'pino'
import { messageOf } from '../../content/errors.ts'
import { checkContacts } from '../contacts.ts'
import { readIfPresent, writePrivateJson } from '../home-files.ts'
import type { Contact } from '../types.ts'

const FORMAT = 1
const SIZE = 32
const SAVE_GAP_MS = 1000

/** The members met most recently, kept across restarts. It is only a hint, so trouble with its file stops nothing. */
export class AddressBook {
  readonly #log: Logger
  readonly #path: string
  readonly #contacts = new LRUCache<string, Contact>({ max: SIZE })
  #saving = Promise.resolve()
  #cooling: NodeJS.Timeout | undefined
  #changed = false

  constructor({ log }: { log: Logger }, { home }: { home: string }) {
    this.#log = log
    this.#path = join(home, 'peers.json')
  }

  async load(): Promise<void> {
    try {
      const text = await readIfPresent(this.#path)
      if (text === undefined) return
      const { version, peers } = JSON.parse(text) as { version: number; peers: Contact[] }
      if (version !== FORMAT) throw new Error(`its format is version ${version}`)
      for (const contact of checkContacts(peers).reverse()) this.#contacts.set(contact.id, contact)
    } catch (error) {
      this.#log.warn(`ignored ${this.#path}: ${messageOf(error)}`)
    }
  }

  async close(): Promise<void> {
    clearTimeout(this.#cooling)
    if (this.#changed) this.#write()
    await this.#saving
  }

  all(): Contact[] {
    return [...this.#contacts.values()]
  }

  remember(contact: Contact): void {
    this.#contacts.set(contact.id, contact)
    this.#save()
  }

  forget(peerId: string): void {
    if (this.#contacts.delete(peerId)) this.#save()
  }

  /** The first change is written at once, so that it survives a crash. Those that follow it are gathered. */
  #save(): void {
    this.#changed = true
    if (this.#cooling) return
    this.#write()
    this.#cooling = setTimeout(() => {
      this.#cooling = undefined
      if (this.#changed) this.#save()
    }, SAVE_GAP_MS).unref()
  }

  #write(): void {
    this.#changed = false
    this.#saving = this.#saving
      .then(() => writePrivateJson(this.#path, { version: FORMAT, peers: this.all() }))
      .catch((error: unknown) => this.#log.warn(`cannot save ${this.#path}: ${messageOf(error)}`))
  }
}
