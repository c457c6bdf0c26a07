import { cpSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { messageOf } from '../../src/base/errors.ts'
import { Network } from '../support/network.ts'
import type { TestNode } from '../support/node.ts'
import type { Checker } from './checker.ts'
import type { Conditions } from './conditions.ts'
import type { Dice } from './dice.ts'
import { pause } from './pause.ts'
import { Tally } from './tally.ts'

/** Never killed, so that a leak has time to show. The founder is not among them. */
export const LONG_LIVED = [1, 2, 3]
/** On each side of the 2 s after which a peer is passed over, and of the 20 s after which it is dropped. */
const DURATIONS_MS = [300, 1500, 4000, 8000, 15_000, 32_000]
const MOST_TROUBLED = 4
const WEIGHTS = { kill: 4, stop: 1, freeze: 2, 'missing store': 1, 'older database': 1 }

type Kind = keyof typeof WEIGHTS

interface Dependencies {
  nodes: TestNode[]
  network: Network
  conditions: Conditions
  checker: Checker
  dice: Dice
  note: (event: string) => void
}

const exitOf = (index: number, node: TestNode) => `node ${index} exited by itself:\n${node.log().slice(-2000)}`

/** Kills, stops, freezes, partitions and mishaps with disks. Each fault is undone after a while, or as soon as the run ends. */
export class Faults {
  readonly tally = new Tally()
  readonly #deps: Dependencies
  readonly #troubled = new Set<number>()

  constructor(deps: Dependencies) {
    this.#deps = deps
  }

  /** Resolves once everything is healed. */
  async run(ended: AbortSignal): Promise<void> {
    await Promise.all([this.#troubleNodes(ended), this.#troubleNetwork(ended)])
  }

  /** Restarts daemons that ended without being told to. */
  async revive(): Promise<void> {
    const { nodes, checker } = this.#deps
    for (const [index, node] of nodes.entries()) {
      if (node.running || this.#troubled.has(index)) continue
      checker.violated('survival', exitOf(index, node))
      await this.#troubling(index, () => this.#whileDown(index, () => this.#start(index)))
    }
  }

  /** Leaves no running node to remind the others of what they failed to store. */
  async killAll(): Promise<void> {
    const { nodes } = this.#deps
    this.tally.add('outage')
    await Promise.all(nodes.map((node) => node.kill()))
    await Promise.all(nodes.map((_, index) => this.#whileDown(index, () => this.#start(index))))
  }

  async #troubleNodes(ended: AbortSignal): Promise<void> {
    const { nodes, dice } = this.#deps
    const faults = []
    // Each kind comes once before any comes by chance, so that a short run has them all.
    const unseen = Object.keys(WEIGHTS) as Kind[]
    while (!ended.aborted) {
      const index = dice.below(nodes.length)
      const chosen = dice.weighted(WEIGHTS)
      const ms = dice.pick(DURATIONS_MS)
      if (nodes[index].running && !this.#troubled.has(index) && this.#troubled.size < MOST_TROUBLED) {
        const kind = LONG_LIVED.includes(index) ? 'freeze' : (unseen.pop() ?? chosen)
        faults.push(this.#troubling(index, () => this.#inflict(kind, index, ms, ended)))
      }
      await pause(dice.below(unseen.length > 0 ? 3000 : 7000), ended)
    }
    await Promise.all(faults)
  }

  async #inflict(kind: Kind, index: number, ms: number, ended: AbortSignal): Promise<void> {
    const { nodes, checker, note } = this.#deps
    const node = nodes[index]
    const wait = () => pause(ms, ended)
    this.tally.add(kind)
    note(`${kind}: node ${index} for ${ms} ms`)
    if (kind === 'missing store') return this.#hideStore(index, wait)
    if (kind === 'older database') return this.#setDatabaseBack(index, wait)
    await this.#whileDown(index, async () => {
      const outcome = await node[kind]()
      if (kind === 'stop' && outcome?.code !== 0) checker.violated('survival', `node ${index} did not stop cleanly`)
      await wait()
      if (kind === 'freeze') node.thaw()
      else await this.#start(index)
    })
  }

  /** As when its disk is not mounted at one start, and at the next covers what was stored meanwhile. */
  async #hideStore(index: number, wait: () => Promise<void>): Promise<void> {
    const { nodes, conditions, checker } = this.#deps
    const store = join(nodes[index].home, 'store')
    const hidden = join(nodes[index].dir, 'unmounted')
    await this.#restart(index, () => {
      renameSync(store, hidden)
      conditions.moveStore(index, 'away', performance.now())
    })
    const since = conditions.storeMovedAt(index)
    await wait()
    await this.#restart(index, () => {
      rmSync(store, { recursive: true, force: true })
      renameSync(hidden, store)
      conditions.moveStore(index, 'back', performance.now())
    })
    checker.lostStore(index, since)
  }

  async #setDatabaseBack(index: number, wait: () => Promise<void>): Promise<void> {
    const { nodes, checker } = this.#deps
    const database = join(nodes[index].home, 'db')
    const backup = join(nodes[index].dir, 'backup')
    const since = performance.now()
    await this.#restart(index, () => cpSync(database, backup, { recursive: true }))
    await wait()
    await this.#restart(index, () => {
      rmSync(database, { recursive: true })
      renameSync(backup, database)
    })
    checker.lostRecords(index, since)
  }

  /** `meanwhile` is one step, so no user sees it half done. */
  #restart(index: number, meanwhile: () => void): Promise<void> {
    const { nodes, dice, checker } = this.#deps
    if (!nodes[index].running) checker.violated('survival', exitOf(index, nodes[index]))
    return this.#whileDown(index, async () => {
      await nodes[index][dice.pick(['kill', 'stop'] as const)]()
      meanwhile()
      await this.#start(index)
    })
  }

  async #start(index: number): Promise<void> {
    const { nodes, checker } = this.#deps
    // It may be cut off from all the others, so it cannot be expected to become ready.
    await nodes[index]
      .start({ ready: false })
      .catch((error) => checker.violated('survival', messageOf(error).slice(-2000)))
  }

  async #troubling(index: number, work: () => Promise<void>): Promise<void> {
    this.#troubled.add(index)
    await work()
    this.#troubled.delete(index)
  }

  async #whileDown(index: number, work: () => Promise<void>): Promise<void> {
    const { conditions, note } = this.#deps
    conditions.down(index)
    await work()
    conditions.up(index, performance.now())
    note(`node ${index} is back`)
  }

  async #troubleNetwork(ended: AbortSignal): Promise<void> {
    const { nodes, dice } = this.#deps
    for (;;) {
      await pause(5000 + dice.below(30_000), ended)
      if (ended.aborted) return
      const loner = dice.below(nodes.length)
      const ways = dice.pick([1, 2, 2, Network.SIDES])
      this.tally.add('partition')
      this.#divide(nodes.map((_, index) => (index === loner ? 1 : dice.below(ways))))
      await pause(dice.pick(DURATIONS_MS.slice(1)), ended)
      this.#divide(nodes.map(() => 0))
    }
  }

  #divide(sides: number[]): void {
    const { network, conditions, note } = this.#deps
    network.divide(sides)
    conditions.divide(sides, performance.now())
    note(`sides ${sides.join('')}`)
  }
}
