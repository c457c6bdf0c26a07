import type { RangeSet } from '../base/range-set.ts'
import { type Block, release } from '../blocks/buffer-pool.ts'
import type { Contact } from '../mesh/mesh.ts'
import type { Volume } from '../store/volume.ts'
import type { Fetcher } from '../swarm/fetcher.ts'
import type { Ask, Note } from '../swarm/messages.ts'
import type { Control } from './link/control.generated.ts'
import type { Channel, SourceLink } from './link/source-link.ts'
import type { Subject } from './subject.ts'

export interface FeedDeps {
  volume: Volume
  fetcher: Fetcher
  onBlock(index: number, sizes: { bytes: number; wireBytes: number }): void
  onDamage(): void
  onReferral(contact: Contact): void
  onEnd(faulty: boolean): void
}

const MAX_REFERRALS = 16

/** One subscription as its subscriber sees it: turns frames into the `Fetcher`'s events and blocks into the volume's. */
export class Feed {
  lastBlockAt = -Infinity
  readonly #id: string
  readonly #deps: FeedDeps
  readonly #link: SourceLink
  readonly #channel: Channel
  /** Pieces whose block hashes are on their way, by id. */
  readonly #awaitedHashes = new Map<string, number>()

  constructor(
    deps: FeedDeps,
    { id, link, subject, starved }: { id: string; link: SourceLink; subject: Subject; starved: boolean },
  ) {
    this.#id = id
    this.#deps = deps
    this.#link = link
    this.#channel = link.open({
      control: (control) => this.#hear(control),
      note: (note) => this.#note(note),
      block: (index, block, wireBytes) => this.#receive(index, block, wireBytes),
      closed: (faulty) => deps.onEnd(faulty),
    })
    this.#channel.send({ type: 'subscribe', ...subject, starved, blocks: deps.fetcher.need.edges })
  }

  send(ask: Ask): void {
    if (ask.type === 'request') this.#askForHashes(ask.blocks)
    this.#channel.sendNote(ask)
  }

  close(): void {
    this.#channel.close()
  }

  expel(): void {
    this.#link.wire.close(new Error('it sent a block that does not match its hash'), true)
  }

  /** The answer comes down the same channel ahead of the blocks, so it costs no round trip. */
  #askForHashes(blocks: RangeSet): void {
    const { volume } = this.#deps
    for (const { piece } of volume.layout.splitByPiece(blocks)) {
      const id = volume.pieceId(piece)
      if (this.#awaitedHashes.has(id) || volume.keepHashes(piece)) continue
      this.#awaitedHashes.set(id, piece)
      this.#channel.send({ type: 'ask-hashes', id })
    }
  }

  #note({ type, blocks }: Note): void {
    const { fetcher, volume } = this.#deps
    if (type === 'have' || type === 'reserve' || type === 'offer' || type === 'lost')
      fetcher.hear(this.#id, { type, blocks: blocks.delete(volume.layout.blockCount, Infinity) }, performance.now())
  }

  #hear({ type, id, data, peers }: Control): void {
    if (type === 'fetching') this.#deps.fetcher.hear(this.#id, { type }, performance.now())
    else if (type === 'peers') for (const contact of peers.slice(0, MAX_REFERRALS)) this.#deps.onReferral(contact)
    else if (type === 'busy') this.#deps.onEnd(false)
    else if (type === 'hashes') this.#learnHashes(id, data)
  }

  #learnHashes(id: string, hashes: Uint8Array): void {
    const piece = this.#awaitedHashes.get(id)
    this.#awaitedHashes.delete(id)
    // None at all means that the source has just lost the piece.
    if (piece === undefined || hashes.length === 0) return
    if (!this.#deps.volume.learnHashes(piece, hashes))
      throw new Error("it sent hashes that do not match the piece's id")
  }

  #receive(index: number, block: Block, wireBytes: number): void {
    const { fetcher, volume } = this.#deps
    const bytes = block.bytes.length
    const now = performance.now()
    // It was withdrawn while on its way.
    if (!fetcher.sources.get(this.#id)?.asked.has(index)) return release(block)
    const isNew = !volume.held.has(index)
    if (!volume.put(index, block)) {
      this.#deps.onDamage()
      return fetcher.rejected(this.#id, index, now)
    }
    this.lastBlockAt = now
    this.#deps.onBlock(index, { bytes: isNew ? bytes : 0, wireBytes })
    fetcher.arrived(this.#id, index, index + 1, now)
  }
}
