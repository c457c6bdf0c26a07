import { randomInt } from 'node:crypto'
import PQueue from 'p-queue'
import type { Logger } from 'pino'
import { messageOf } from '../../base/errors.ts'
import { fromHex, toHex } from '../../content/hash.ts'
import { Misconduct } from '../misconduct.ts'
import type { CatalogRecord } from '../record.ts'
import type { Ledger } from '../rules/ledger.ts'
import { type Branch, DEPTH, type Differences, isPrefix } from '../storage/id-tree.ts'
import type { Probe } from './messages.generated.ts'
import { COMPARE, FETCH, MAX_PROBES, PAGE } from './methods.ts'
import type { Network } from './network.ts'
import type { Requests } from './requests.ts'

const REPAIR_EVERY_MS = 3000
const MAX_HELD = 2048
/** The deepest branches grow without bound. This few fit one answer until there are a billion records. */
const DEEPEST_PROBES = 4

interface Dependencies {
  network: Network
  requests: Requests
  ledger: Ledger
  log: Logger
  /** Called each time that this node has everything that a peer has. */
  onCaughtUp: () => void
}

/** Pulls the records that a peer has and this node lacks: on connecting, and now and then in case news was lost. */
export class Reconciler {
  readonly #deps: Dependencies
  readonly #pulls = new Map<string, Promise<void>>()
  /** Peers to pull from once more, because they may have changed since the running pull began. */
  readonly #stale = new Set<string>()
  /** One at a time, or a new node would download the whole catalog from each of its peers. */
  readonly #walks = new PQueue({ concurrency: 1 })
  readonly #repair = setInterval(() => this.#pullFromAnyone(), REPAIR_EVERY_MS).unref()

  constructor(deps: Dependencies) {
    this.#deps = deps
    const { requests, ledger, network } = deps
    requests.serve(COMPARE, ({ probes }) => {
      const { ids, branches } = ledger.archive.tree.differences(probes.map(fromProbe))
      return { ids: ids.map(fromHex), branches: branches.map(toProbe) }
    })
    requests.serve(FETCH, ({ ids }) => ({ records: ids.flatMap((id) => ledger.archive.get(toHex(id))?.bytes ?? []) }))
    network.on('peer', ({ id, temporary }) => {
      if (!temporary) this.pull(id)
    })
  }

  async stop(): Promise<void> {
    clearInterval(this.#repair)
    await this.pullsEnded()
  }

  /** Resolves when the pulls that are running now have ended, well or not. */
  async pullsEnded(): Promise<void> {
    await Promise.all(this.#pulls.values())
  }

  pull(peer: string): void {
    // It would send the same again, and be dropped and reconnect without end.
    if (this.#deps.requests.dropped.has(peer)) return
    if (this.#pulls.has(peer)) {
      this.#stale.add(peer)
      return
    }
    const pull = this.#catchUpWith(peer)
      .catch((error: unknown) => this.#deps.log.debug({ peer, reason: messageOf(error) }, 'could not reconcile'))
      .finally(() => {
        this.#pulls.delete(peer)
        if (this.#stale.delete(peer) && this.#deps.network.peer(peer)) this.pull(peer)
      })
    this.#pulls.set(peer, pull)
  }

  /** At most a page of records, checked but not yet added. */
  async fetch(peer: string, ids: string[]): Promise<CatalogRecord[]> {
    const { requests, ledger } = this.#deps
    const { records } = await requests.call(peer, FETCH, { ids: ids.map(fromHex) })
    return requests.policed(peer, () => ledger.check(records))
  }

  #pullFromAnyone(): void {
    const idle = this.#deps.network.peers().filter(({ id, temporary }) => !temporary && !this.#pulls.has(id))
    const chosen = idle[randomInt(Math.max(1, idle.length))]
    if (chosen) this.pull(chosen.id)
  }

  async #catchUpWith(peer: string): Promise<void> {
    // Outside the queue, so that a frozen peer holds up no other.
    const { ids, branches } = await this.#compare(peer, [this.#deps.ledger.archive.tree.branch('')])
    if (ids.length > 0 || branches.length > 0) await this.#walks.add(() => this.#walk(peer, { ids, branches }))
    this.#deps.onCaughtUp()
  }

  /**
   * Records go in by the thousand. Page by page, each neighbour would hear of every page, and a follower would see its
   * tag pass through old versions.
   */
  async #walk(peer: string, differences: Differences): Promise<void> {
    const held: CatalogRecord[] = []
    const addHeld = (): Promise<void> => this.#deps.ledger.add(held.splice(0), { from: peer })
    try {
      for await (const ids of this.#lacking(peer, differences)) {
        held.push(...(await this.fetch(peer, ids)))
        if (held.length > MAX_HELD) await addHeld()
      }
    } finally {
      await addHeld()
    }
  }

  /** Pages of the ids that the peer has and this node lacks. */
  async *#lacking(peer: string, first: Differences): AsyncGenerator<string[]> {
    const { ledger } = this.#deps
    const unexplored: Branch[] = []
    let found = first
    for (;;) {
      const ids = ledger.lacking(found.ids)
      while (ids.length > 0) yield ids.splice(0, PAGE)
      unexplored.push(...found.branches)
      const deepest = unexplored.at(-1)
      if (!deepest) return
      const asked = unexplored.splice(deepest.prefix.length === DEPTH ? -DEEPEST_PROBES : -MAX_PROBES)
      found = await this.#compare(peer, ledger.archive.tree.differing(asked))
    }
  }

  async #compare(peer: string, mine: Branch[]): Promise<Differences> {
    if (mine.length === 0) return { ids: [], branches: [] }
    const { requests } = this.#deps
    const answer = await requests.call(peer, COMPARE, { probes: mine.map(toProbe) })
    return requests.policed(peer, () => {
      const branches = answer.branches.map(fromProbe)
      // Each branch must lie one level below a question, and come once, or the walk might never end.
      const asked = new Set(mine.map(({ prefix }) => prefix))
      const below = branches.map(({ prefix }) => prefix).filter((prefix) => prefix && asked.has(prefix.slice(0, -1)))
      if (new Set(below).size < branches.length) throw new Misconduct('a comparison has branches that nobody asked for')
      return { ids: answer.ids.map(toHex), branches }
    })
  }
}

const toProbe = ({ prefix, fingerprint }: Branch): Probe => ({ prefix, fingerprint: fromHex(fingerprint) })

function fromProbe({ prefix, fingerprint }: Probe): Branch {
  if (!isPrefix(prefix)) throw new Misconduct('a comparison names an impossible branch')
  return { prefix, fingerprint: toHex(fingerprint) }
}
