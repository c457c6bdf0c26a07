import { messageOf } from '../../src/content/errors.ts'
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
const MOST_DOWN = 4

interface Dependencies {
  nodes: TestNode[]
  network: Network
  conditions: Conditions
  checker: Checker
  dice: Dice
  note: (event: string) => void
}

/** Kills, stops, freezes and partitions. Each fault is undone after a while, or as soon as the run ends. */
export class Faults {
  readonly tally = new Tally()
  readonly #deps: Dependencies
  readonly #down = new Set<number>()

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
      if (node.running || this.#down.has(index)) continue
      checker.violated('survival', `node ${index} exited by itself:\n${node.log().slice(-2000)}`)
      await this.#whileDown(index, () => this.#start(index))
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
    while (!ended.aborted) {
      const index = dice.below(nodes.length)
      const kind = dice.weighted({ kill: 4, stop: 1, freeze: 2 })
      const ms = dice.pick(DURATIONS_MS)
      if (nodes[index].running && !this.#down.has(index) && this.#down.size < MOST_DOWN) {
        const fault = () => this.#inflict(LONG_LIVED.includes(index) ? 'freeze' : kind, index, ms, ended)
        faults.push(this.#whileDown(index, fault))
      }
      await pause(dice.below(7000), ended)
    }
    await Promise.all(faults)
  }

  async #inflict(kind: 'kill' | 'stop' | 'freeze', index: number, ms: number, ended: AbortSignal): Promise<void> {
    const { nodes, checker, note } = this.#deps
    const node = nodes[index]
    this.tally.add(kind)
    note(`${kind} node ${index} for ${ms} ms`)
    const outcome = await node[kind]()
    if (kind === 'stop' && outcome?.code !== 0) checker.violated('survival', `node ${index} did not stop cleanly`)
    await pause(ms, ended)
    if (kind === 'freeze') node.thaw()
    else await this.#start(index)
  }

  async #start(index: number): Promise<void> {
    const { nodes, checker } = this.#deps
    // It may be cut off from all the others, so it cannot be expected to become ready.
    await nodes[index]
      .start({ ready: false })
      .catch((error) => checker.violated('survival', messageOf(error).slice(-2000)))
  }

  async #whileDown(index: number, work: () => Promise<void>): Promise<void> {
    const { conditions, note } = this.#deps
    this.#down.add(index)
    conditions.down(index)
    await work()
    conditions.up(index, performance.now())
    this.#down.delete(index)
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
