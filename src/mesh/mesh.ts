// The mesh knows nodes and messages, and nothing of broadcasts.
// - transport/ owns the libp2p node, its handshake and its addresses.
// - control/ owns the connections. The `Roster` alone says who is connected, and the others follow its events.
// - membership/ decides whom to dial, and owns the address book and the roll of members.
// - dht/ owns provider records, and survey/ the questions that go to every node.
import './polyfills.ts'
import { randomUUID } from 'node:crypto'
import { EventEmitter } from 'node:events'
import { mkdir } from 'node:fs/promises'
import { hostname } from 'node:os'
import { join } from 'node:path'
import type { Ed25519PrivateKey, Stream } from '@libp2p/interface'
import type { LevelDatastore } from 'datastore-level'
import type { Logger } from 'pino'
import { VERSION } from '../base/version.ts'
import { until } from '../base/waiting.ts'
import { incompatibility, PIECE_PROTOCOL_VERSION } from './compatibility.ts'
import { contactOf, isPeerId } from './contacts.ts'
import { Dialer } from './control/dialer.ts'
import { Roster, type Presence } from './control/roster.ts'
import { Sessions } from './control/sessions.ts'
import { openDatastore } from './dht/datastore.ts'
import { Kademlia } from './dht/kademlia.ts'
import { Providers } from './dht/providers.ts'
import { RecordRouter } from './dht/record-router.ts'
import { loadIdentity, newIdentity } from './identity.ts'
import { AddressBook } from './membership/address-book.ts'
import { type Absence, Attendance } from './membership/attendance.ts'
import { systemResolver, type HostResolver } from './membership/bootstrap.ts'
import { Closest } from './membership/closest.ts'
import { Joiner } from './membership/joiner.ts'
import { nearestFirst, placePeer, positionOf } from './membership/keyspace.ts'
import { Neighbours } from './membership/neighbours.ts'
import type { SurveyResult } from './survey/replies.ts'
import { Surveys } from './survey/surveys.ts'
import { Addresses } from './transport/addresses.ts'
import { createLibp2pNode, MAX_STREAMS, type Node } from './transport/node.ts'
import type { Contact, Handler, Peer, Profile } from './types.ts'

export type { Absence, Contact, Peer, SurveyResult }

export interface MeshDependencies {
  log: Logger
  resolve?: HostResolver
}

export interface MeshOptions {
  home: string
  secret: Uint8Array
  bootstrap: string[]
  /** Unset means the default address, or a free port if that is taken and there is a bootstrap address. */
  listen?: string[]
  announce: string[]
  zone?: string
  labels: Record<string, string>
  /** Only dials out, under a throwaway identity. */
  temporary: boolean
  recordLifetimeMs: number
}

/** What the hello says of the way in which this node moves content. */
export type DataPath = Pick<Profile, 'lanePort' | 'pieceProtocol'>

interface Parts {
  privateKey: Ed25519PrivateKey
  instance: string
  addresses: Addresses
  datastore: LevelDatastore
  node: Node
}

/** This node's membership of a cluster. Register handlers between `create` and `start`. */
export class Mesh extends EventEmitter<{ peer: [Peer]; gone: [peerId: string] }> {
  readonly id: string
  readonly home: string
  readonly privateKey: Ed25519PrivateKey
  /** The IP addresses that it listens on, known before it starts. */
  readonly listenHosts: string[]
  readonly providers: Providers
  readonly #parts: Parts
  readonly #roster: Roster
  readonly #sessions: Sessions
  readonly #dialer: Dialer
  readonly #neighbours: Neighbours
  readonly #book: AddressBook
  readonly #attendance: Attendance
  readonly #joiner: Joiner
  readonly #closest: Closest
  readonly #surveys: Surveys
  #dataPath: DataPath = { pieceProtocol: PIECE_PROTOCOL_VERSION }
  #stopped: Promise<void> | undefined

  static async create(deps: MeshDependencies, options: MeshOptions): Promise<Mesh> {
    await mkdir(options.home, { recursive: true, mode: 0o700 })
    const privateKey = await (options.temporary ? newIdentity() : loadIdentity(options.home))
    const instance = randomUUID()
    const addresses = new Addresses(deps, options)
    const datastore = await openDatastore(join(options.home, 'dht'), deps.log)
    const node = await createLibp2pNode({ datastore, addresses }, { ...options, privateKey, instance })
    const mesh = new Mesh(deps, options, { privateKey, instance, addresses, datastore, node })
    await mesh.#book.load()
    await mesh.#attendance.load(mesh.#book.all())
    return mesh
  }

  private constructor({ log, resolve = systemResolver }: MeshDependencies, options: MeshOptions, parts: Parts) {
    super()
    const { node, addresses, instance } = parts
    this.#parts = parts
    this.id = node.peerId.toString()
    this.home = options.home
    this.privateKey = parts.privateKey
    this.listenHosts = addresses.hosts

    const self = { ...options, id: this.id }
    const { id, zone, labels, temporary } = self
    const fixed = { id, zone, labels, temporary, version: VERSION, host: hostname() }
    const profile = (): Profile => ({ ...fixed, ...this.#dataPath, addresses: this.addresses })
    const introduce = () => ({
      profile: profile(),
      instance,
      listenPort: addresses.port,
      neighbours: neighbours.list(),
    })

    const roster = (this.#roster = new Roster({ log }))
    const sessions = (this.#sessions = new Sessions({ node, roster, introduce }))
    const dialer = (this.#dialer = new Dialer({ node, roster, sessions }))
    const neighbours: Neighbours = (this.#neighbours = new Neighbours({ roster, sessions, dialer }, self))
    const book = (this.#book = new AddressBook({ log }, self))
    this.#attendance = new Attendance({ log, roster, sessions }, self)
    const kademlia = new Kademlia({ log, node, roster })
    const router = new RecordRouter({ sessions, neighbours, kademlia }, self)
    this.#joiner = new Joiner({ log, roster, dialer, neighbours, book, resolve }, self)
    this.#closest = new Closest({ sessions, dialer, neighbours, profile })
    this.#surveys = new Surveys({ roster, sessions, neighbours, profile })
    this.providers = new Providers({ log, roster, neighbours, kademlia, router, profile }, self)

    roster.on('joined', ({ peer }) => {
      const obstacle = incompatibility(peer)
      if (obstacle) log.warn({ peer: peer.id }, `cannot exchange content with the node on ${peer.host}: ${obstacle}`)
      this.emit('peer', peer)
    })
    roster.on('left', ({ peer }) => this.emit('gone', peer.id))
  }

  /** Listens and begins to join. If it fails, the mesh is stopped. */
  async start(dataPath: Partial<DataPath> = {}): Promise<void> {
    const { node, addresses } = this.#parts
    Object.assign(this.#dataPath, dataPath)
    try {
      this.#attendance.start()
      await this.#sessions.start()
      await node.start()
      this.#neighbours.start()
      this.providers.start()
      await addresses.listen(node)
      this.#joiner.start()
    } catch (error) {
      await this.stop()
      throw error
    }
  }

  stop(): Promise<void> {
    return (this.#stopped ??= this.#stop())
  }

  /** With the peer id, best first. */
  get addresses(): string[] {
    return contactOf(this.id, this.#parts.addresses.announced).addresses
  }

  /** It has no bootstrap address but its own. */
  get isFounder(): boolean {
    return this.#joiner.isFounder
  }

  /** It is kept out because another running node has its identity. */
  get isDuplicate(): boolean {
    return this.#joiner.isDuplicate
  }

  /** Why it has no peer, in words for its operator. */
  get waitingFor(): string | undefined {
    return this.#joiner.waitingFor
  }

  /** Resolves once it has met a member, or has given each bootstrap address and remembered peer its chance. */
  get rejoined(): Promise<void> {
    return this.#joiner.rejoined
  }

  peers(): Peer[] {
    return this.#roster.all().map(({ peer }) => peer)
  }

  /** About how many members there are: exact up to 21. */
  estimateSize(): number {
    return this.#neighbours.estimateSize()
  }

  peer(id: string): Peer | undefined {
    return this.#roster.get(id)?.peer
  }

  /** The members that it has known, in this run or an earlier one, and does not hear now. */
  absent(): Absence[] {
    return this.#attendance.absent()
  }

  /** Dials if need be. With no addresses it uses those it has heard of, and then the DHT. */
  async connect(contact: Contact, signal: AbortSignal): Promise<Peer> {
    return (await this.#reach(contact, signal)).peer
  }

  /** Hangs up on a peer that sent what no working node would, and refuses it for a while. */
  drop(peerId: string, reason: string): void {
    this.#roster.expel(peerId, reason)
  }

  async openStream(peerId: string, protocol: string, signal: AbortSignal): Promise<Stream> {
    const { session } = await this.#reach({ id: peerId, addresses: [] }, signal)
    return session.connection.newStream(protocol, { signal, maxOutboundStreams: MAX_STREAMS })
  }

  onStream(protocol: string, handler: (stream: Stream, peerId: string) => unknown): void {
    this.#sessions.onStream(protocol, handler)
  }

  /** One round trip, with up to 4 MiB each way. This node may ask itself. */
  async request(peerId: string, method: string, body: Uint8Array, signal: AbortSignal): Promise<Uint8Array> {
    if (peerId === this.id) return until(this.#sessions.serve(`/${method}`, body, peerId), signal)
    const { session } = await this.#reach({ id: peerId, addresses: [] }, signal)
    return session.call(`/${method}`, body, signal)
  }

  onRequest(method: string, handler: Handler): void {
    // The slash keeps these apart from the mesh's own methods.
    this.#sessions.onRequest(`/${method}`, handler)
  }

  /** The live members nearest to `key` in the DHT, this node included. Each can be reached by its id. */
  closest(key: Uint8Array, count: number, signal: AbortSignal): Promise<string[]> {
    return until(this.#closest.find(key, count), signal)
  }

  /** Those members in the order of `closest`, whether or not they live. What is no peer id is left out. */
  byDistance(key: Uint8Array, ids: string[]): string[] {
    return nearestFirst([...new Set(ids)].filter(isPeerId).map(placePeer), positionOf(key)).map(({ id }) => id)
  }

  /** Asks every node once, this one too. */
  survey(topic: string, body: Uint8Array, options: { signal: AbortSignal; timeoutMs?: number }): Promise<SurveyResult> {
    return until(this.#surveys.ask(topic, body, options.timeoutMs), options.signal)
  }

  /** The handler is told which node began the survey. */
  onSurvey(topic: string, handler: Handler): void {
    this.#surveys.on(topic, handler)
  }

  async #reach(contact: Contact, signal: AbortSignal): Promise<Presence> {
    signal.throwIfAborted()
    const presence = await until(this.#dialer.connect(contact), signal)
    presence.session.touch()
    return presence
  }

  async #stop(): Promise<void> {
    this.#joiner.stop()
    this.#neighbours.stop()
    await Promise.all([this.#attendance.stop(), this.providers.stop(), this.#sessions.stop(), this.#book.close()])
    await this.#parts.node.stop()
    await this.#parts.datastore.close()
  }
}
