import { join } from 'node:path'
import { LRUCache } from 'lru-cache'
import type { Logger } from 'pino'
import { checkContacts } from '../contacts.ts'
import type { Contact } from '../types.ts'
import { SavedFile } from './saved-file.ts'

const SIZE = 32

/** The members met most recently, kept across restarts as a hint of whom to dial. */
export class AddressBook {
  readonly #file: SavedFile<{ peers: Contact[] }>
  readonly #contacts = new LRUCache<string, Contact>({ max: SIZE })

  constructor({ log }: { log: Logger }, { home }: { home: string }) {
    this.#file = new SavedFile({ log, content: () => ({ peers: this.all() }) }, join(home, 'peers.json'))
  }

  async load(): Promise<void> {
    await this.#file.load(({ peers }) => {
      for (const contact of checkContacts(peers).reverse()) this.#contacts.set(contact.id, contact)
    })
  }

  close(): Promise<void> {
    return this.#file.close()
  }

  all(): Contact[] {
    return [...this.#contacts.values()]
  }

  remember(contact: Contact): void {
    this.#contacts.set(contact.id, contact)
    this.#file.save()
  }

  forget(peerId: string): void {
    if (this.#contacts.delete(peerId)) this.#file.save()
  }
}
