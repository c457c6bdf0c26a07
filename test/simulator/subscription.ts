import { type Range, RangeSet } from '../../src/base/range-set.ts'
import type { Host } from './host.ts'
import { Socket } from './network.ts'
import type { World } from './world.ts'

/** Blocks in a piece, and so at most in a run. */
const PIECE = 64
/** From this many blocks on, a download opens lanes. */
const BULK = 64

/** Stands for the wire and the movers at both ends of one subscription. */
export class Subscription {
  readonly subscriber: Host
  readonly source: Host
  /** As far as the subscriber is concerned. */
  open = true
  #world: World
  #socket: Socket
  /** What waits for the link to be set up. */
  #backlog?: (() => void)[] = []
  #hasCarrier = false
  #sends: { blocks: RangeSet; urgent: boolean }[] = []
  #expected = new RangeSet()
  #runs: Range[] = []
  #unreported = new RangeSet()

  constructor(world: World, subscriber: Host, source: Host) {
    this.#world = world
    this.subscriber = subscriber
    this.source = source
    this.#socket = new Socket(world.clock, {
      from: source.port,
      to: subscriber.port,
      delayMs: world.delayMs,
      readable: (blocks) => {
        if (this.#sends.length > 0) source.processor.run(this.fill)
        subscriber.processor.run(() => this.#receive(blocks))
      },
    })
    subscriber.setUp('link', source, () => {
      const backlog = this.#backlog!
      this.#backlog = undefined
      for (const action of backlog) this.toSource(action)
    })
  }

  toSource(action: () => void) {
    if (this.#backlog) this.#backlog.push(action)
    else this.#world.carry(this.subscriber, this.source, action)
  }

  toSubscriber(action: () => void) {
    this.#world.carry(this.source, this.subscriber, () => this.open && action())
  }

  expect(blocks: RangeSet) {
    if (this.#expected.firstShared(blocks)) throw new Error('a block was requested twice of one source')
    if (this.#expected.addAll(blocks).size > 32_768) throw new Error('too many blocks are outstanding')
    for (const [first, end] of blocks)
      for (let start = first; start < end; start = this.#runs.at(-1)![1])
        this.#runs.push([start, Math.min(end, start - (start % PIECE) + PIECE)])
    if (this.#hasCarrier) return
    const carry = () => {
      this.#hasCarrier = true
      this.source.processor.run(this.fill)
    }
    if (this.subscriber.wanted.size < BULK) carry()
    else this.subscriber.setUp('lane', this.source, carry)
  }

  forget(blocks: RangeSet) {
    this.#expected.deleteAll(blocks)
    this.#runs = this.#runs.filter(([start, end]) => this.#expected.next(start) < end)
  }

  send(blocks: RangeSet, urgent: boolean) {
    const place = urgent ? this.#sends.findLastIndex((send) => send.urgent) + 1 : this.#sends.length
    this.#sends.splice(place, 0, { blocks: blocks.clone(), urgent })
    this.fill()
  }

  withdraw(blocks: RangeSet) {
    this.#sends = this.#sends.filter((send) => !send.blocks.deleteAll(blocks).isEmpty)
  }

  /** Writes what is held of the sends, for as long as the socket has room. */
  fill = () => {
    for (let index = 0; index < this.#sends.length && this.#hasCarrier && this.#socket.hasRoom;) {
      const { blocks } = this.#sends[index]
      const ready = blocks.firstShared(this.source.held)
      if (ready) {
        const end = Math.min(ready[1], ready[0] + this.#world.burst)
        if (blocks.delete(ready[0], end).isEmpty) this.#sends.splice(index, 1)
        this.#socket.write([ready[0], end])
      } else index++
    }
  }

  report() {
    if (this.#unreported.isEmpty || !this.open) return
    const blocks = this.#unreported
    this.#unreported = new RangeSet()
    this.subscriber.swarm.download!.arrived(this.source.id, blocks, this.#world.clock.now)
  }

  /** The source has died. */
  reset() {
    this.#socket.reset()
  }

  /** Returns the blocks that had arrived and were not yet reported. */
  close() {
    this.open = false
    return this.#unreported
  }

  #receive(blocks: Range) {
    const { subscriber, source } = this
    const [start, end] = blocks
    this.#socket.read(blocks)
    subscriber.receivedBlocks += end - start
    subscriber.processor.spend((end - start) * this.#world.blockMs)
    if (subscriber.isForeign(source)) this.#world.counts.crossedBlocks += end - start
    for (let block = this.#expected.next(start); block < end && this.open; block = this.#expected.next(block)) {
      const until = source.options.lies ? block + 1 : Math.min(end, this.#expected.nextAbsent(block))
      this.#expected.delete(block, until)
      if (source.options.lies) subscriber.swarm.download!.rejected(source.id, block, this.#world.clock.now)
      else {
        this.#unreported.add(block, until)
        subscriber.hold(block, until)
      }
    }
    const run = this.#runs.findIndex((each) => each[0] < end && start < each[1])
    if (run < 0 || this.#expected.next(this.#runs[run][0]) < this.#runs[run][1]) return
    this.#runs.splice(run, 1)
    this.report()
  }
}
