import { messageOf } from '../base/errors.ts'
import type { RateLimit } from '../blocks/rate-limit.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import type { Contact, Mesh } from '../mesh/mesh.ts'
import type { Volume } from '../store/volume.ts'
import { Fetcher } from '../swarm/fetcher.ts'
import type { Ask } from '../swarm/messages.ts'
import { Seeker } from '../swarm/seeker.ts'
import { Feed } from './feed.ts'
import type { Links } from './link/links.ts'
import type { Subject } from './subject.ts'

export interface FeedsDeps {
  mesh: Mesh
  links: Links
  volume: Volume
  downloadLimit: RateLimit
  isForeign(peerId: string): boolean
  search(): void
  onBlock(index: number, bytes: number): void
}

/** From this many blocks on, a lane repays its handshake. */
const BULK_BLOCKS = 64
/** Blocks that may wait in memory for the disk. */
const MAX_BACKLOG = 512
const ACTIVE_MS = 2000
const MAX_CONTACTS = 1024

/** A source is a peer, or one piece that a peer holds as part of another broadcast: `PEER/PIECE`. */
export const peerOf = (source: string): string => (source.includes('/') ? source.split('/')[0]! : source)

/** The sources of one download: joins the swarm's `Fetcher` and `Seeker` to the links. */
export class Feeds {
  readonly fetcher: Fetcher
  readonly seeker: Seeker
  /** A source has sent a bad block. */
  sawDamage = false
  /** Why the last source that could not be reached could not. */
  obstacle?: string
  readonly #deps: FeedsDeps
  readonly #subject: Subject
  readonly #feeds = new Map<string, Feed>()
  readonly #contacts = new Map<string, Contact>()
  #closed = false

  constructor(deps: FeedsDeps, subject: Subject) {
    const [now, random] = [performance.now(), Math.random]
    this.#deps = deps
    this.#subject = subject
    this.fetcher = new Fetcher(
      {
        self: deps.mesh.id,
        send: (source, ask) => this.#send(source, ask),
        expel: (source) => this.#feeds.get(source)?.expel(),
        allowance: () =>
          Math.max(
            0,
            Math.min(MAX_BACKLOG - deps.volume.backlog, Math.ceil(deps.downloadLimit.available / BLOCK_SIZE)),
          ),
        random,
      },
      now,
    )
    this.seeker = new Seeker(
      {
        fetcher: this.fetcher,
        subscribe: (source, starved) => void this.#open(source, starved),
        search: () => deps.search(),
        isForeign: (source) => deps.isForeign(peerOf(source)),
        distanceTo: (source) => deps.links.distanceTo(peerOf(source)),
        random,
      },
      now,
    )
  }

  /** How many peers have sent something lately. */
  get activeCount(): number {
    const active = [...this.#feeds].filter(([, feed]) => performance.now() - feed.lastBlockAt < ACTIVE_MS)
    return new Set(active.map(([source]) => peerOf(source))).size
  }

  /** Subscribes to a holder that a search has found, or asks it afresh. */
  rescue(holder: Contact, piece?: number): void {
    const source = piece === undefined ? holder.id : `${holder.id}/${piece}`
    this.#contacts.set(holder.id, holder)
    this.#send(source, { type: 'need', blocks: this.fetcher.need })
    this.seeker.rescue(source, performance.now())
  }

  /** Ends the subscriptions to a piece that is whole now. */
  finishPiece(piece: number): void {
    for (const source of this.#feeds.keys()) if (source.endsWith(`/${piece}`)) this.#drop(source)
  }

  close(): void {
    this.#closed = true
    for (const feed of this.#feeds.values()) feed.close()
    this.#feeds.clear()
  }

  #send(source: string, ask: Ask): void {
    if (ask.type === 'request') this.#deps.downloadLimit.charge(ask.blocks.size * BLOCK_SIZE)
    this.#feeds.get(source)?.send(ask)
  }

  async #open(source: string, starved: boolean): Promise<void> {
    const { links, volume, downloadLimit, mesh } = this.#deps
    const contact = this.#contacts.get(peerOf(source)) ?? { id: peerOf(source), addresses: [] }
    const deps: ConstructorParameters<typeof Feed>[0] = {
      volume,
      fetcher: this.fetcher,
      onBlock: (index, { bytes, wireBytes }) => {
        downloadLimit.charge(wireBytes - BLOCK_SIZE)
        this.seeker.fed(performance.now())
        this.#deps.onBlock(index, bytes)
      },
      onDamage: () => (this.sawDamage = true),
      onReferral: (referral) => {
        if (referral.id === mesh.id || referral.id.includes('/') || this.#contacts.size >= MAX_CONTACTS) return
        this.#contacts.set(referral.id, referral)
        this.seeker.meet(referral.id)
      },
      onEnd: (faulty) => this.#lose(source, faulty),
    }
    try {
      const link = await links.to(contact, { bulk: this.fetcher.need.size >= BULK_BLOCKS })
      if (!this.#closed)
        this.#feeds.set(source, new Feed(deps, { id: source, link, subject: this.#subjectOf(source), starved }))
    } catch (error) {
      if (starved) this.obstacle = messageOf(error)
      this.#lose(source, false)
    }
  }

  #subjectOf(source: string): Subject {
    const { volume } = this.#deps
    const [, piece] = source.split('/').map(Number)
    return piece === undefined
      ? this.#subject
      : { id: volume.pieceId(piece), firstBlock: volume.layout.blocksOfPiece(piece)[0] }
  }

  #lose(source: string, faulty: boolean): void {
    if (faulty) this.seeker.ban(source)
    else this.seeker.lost(source, performance.now())
    this.#drop(source)
  }

  #drop(source: string): void {
    this.#feeds.get(source)?.close()
    this.#feeds.delete(source)
    this.fetcher.remove(source, performance.now())
  }
}
