import type { PeerId, PeerInfo } from '@libp2p/interface'
import { peerIdFromString } from '@libp2p/peer-id'
import { multiaddr } from '@multiformats/multiaddr'
import { LRUCache } from 'lru-cache'
import { CID } from 'multiformats/cid'
import * as raw from 'multiformats/codecs/raw'
import * as Digest from 'multiformats/hashes/digest'
import { sha256 } from 'multiformats/hashes/sha2'
import type { Logger } from 'pino'
import { fromHex, toHex } from '../../content/hash.ts'
import { contactOf } from '../contacts.ts'
import type { Presence, Roster } from '../control/roster.ts'
import { MAX_STREAMS, type Node } from '../transport/node.ts'
import type { Contact } from '../types.ts'

/** The members of kad-dht's class that its published type leaves out. Only this file touches them. */
interface Internals {
  routingTable: {
    add(peer: PeerId): Promise<void>
    remove(peer: PeerId): Promise<void>
    kb: { verify(contact: { peerId: PeerId }): Promise<boolean> }
  }
  providers: {
    addProvider(cid: CID, provider: PeerId): Promise<void>
    getProviders(cid: CID): Promise<PeerId[]>
  }
}

/** Kademlia takes only SHA-256 multihashes as keys. */
export const dhtKeyOf = (id: string) => Digest.create(sha256.code, fromHex(id))

const cidOf = (id: string): CID => CID.createV1(raw.code, dhtKeyOf(id))

/** The DHT's routing table, record store and lookups. */
export class Kademlia {
  /** Whether this node holds an id now. */
  holds: (id: string) => boolean = () => false
  readonly #node: Node
  readonly #internals: Internals
  /** A query that finds k records here, however stale, gives those and asks nobody. These are shown none. */
  readonly #askedOfOthers = new WeakSet<CID>()
  /** The addresses last written to the peer store. A write costs far more than a record. */
  readonly #learnt = new LRUCache<string, string>({ max: 1024 })

  constructor({ node, roster, log }: { node: Node; roster: Roster; log: Logger }) {
    this.#node = node
    this.#internals = node.services.dht as unknown as Internals
    const { routingTable, providers } = this.#internals
    const report = (error: unknown) => log.debug({ err: error }, 'cannot update the routing table')

    // The table follows the roster. Left alone it dials every node it hears of, and keeps the dead.
    routingTable.kb.verify = async ({ peerId }) => roster.get(peerId.toString())?.peer.temporary === false
    roster.on('joined', (presence) => void this.#addToTable(presence).catch(report))
    roster.on('left', ({ session }) => void routingTable.remove(session.connection.remotePeer).catch(report))

    const stored = providers.getProviders.bind(providers)
    providers.getProviders = async (cid) => {
      if (this.#askedOfOthers.has(cid)) return []
      // A node answers for itself from its store: kad-dht would renew a stored record of our own for ever.
      return [...(this.holds(toHex(cid.multihash.digest)) ? [node.peerId] : []), ...(await stored(cid))]
    }
  }

  /** Keeps another node's records. kad-dht's own handler rewrites the provider's addresses once for every record. */
  async store(provider: Contact, ids: string[]): Promise<void> {
    const peerId = await this.#learn(provider)
    await Promise.all(ids.map((id) => this.#internals.providers.addProvider(cidOf(id), peerId)))
  }

  /** Each provider once. A record cannot be withdrawn, so some may be dead or have dropped their copy. */
  async *findProviders(id: string, signal: AbortSignal): AsyncGenerator<Contact> {
    const seen = new Set<string>()
    for await (const provider of this.#query(cidOf(id), signal)) {
      const contact = contactOf(provider.id.toString(), provider.multiaddrs.map(String))
      if (!seen.has(contact.id)) yield contact
      seen.add(contact.id)
    }
  }

  async *#query(cid: CID, signal: AbortSignal): AsyncGenerator<PeerInfo> {
    for (const peerId of await this.#internals.providers.getProviders(cid)) {
      signal.throwIfAborted()
      const isSelf = peerId.equals(this.#node.peerId)
      yield isSelf ? { id: peerId, multiaddrs: this.#node.getMultiaddrs() } : await this.#node.peerStore.getInfo(peerId)
    }
    this.#askedOfOthers.add(cid)
    // A temporary node serves no Kademlia, and libp2p then ignores the limit that Kademlia was given.
    const options = { signal, maxOutboundStreams: MAX_STREAMS }
    for await (const event of this.#node.services.dht.findProviders(cid, options)) {
      if (event.name !== 'PEER_RESPONSE') continue
      // The query would end at the k-th provider, dead or alive. It goes on if they are taken out before it counts.
      const providers = event.providers.splice(0)
      // Others may still list this node for what it has dropped.
      yield* providers.filter(({ id }) => !id.equals(this.#node.peerId))
    }
  }

  async #addToTable({ peer, contact }: Presence): Promise<void> {
    if (!peer.temporary) await this.#internals.routingTable.add(await this.#learn(contact))
  }

  async #learn({ id, addresses }: Contact): Promise<PeerId> {
    const peerId = peerIdFromString(id)
    if (this.#learnt.get(id) === addresses.join()) return peerId
    await this.#node.peerStore.patch(peerId, { multiaddrs: addresses.map((address) => multiaddr(address)) })
    this.#learnt.set(id, addresses.join())
    return peerId
  }
}
