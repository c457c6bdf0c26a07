import type { Range } from '../../src/base/range-set.ts'
import { BLOCK_SIZE } from '../../src/content/limits.ts'
import type { Clock } from './clock.ts'

/** Frames, TLS, TCP and Ethernet with jumbo frames, and the acknowledgements that flow the other way. */
const OVERHEAD = 1.015
/** What a socket's buffer holds at either end, in blocks. */
const BUFFER = 32

/** A host's link. Its sockets take turns at the uplink, and what they send queues for the receiver's downlink. */
export class Port {
  readonly downMs: number
  downFreeAt = 0
  sentBlocks = 0
  #clock: Clock
  #upMs: number
  #upFreeAt = 0
  #wakeAt = Infinity
  #waiting: Socket[] = []

  constructor(clock: Clock, { up, down }: { up: number; down: number }) {
    this.#clock = clock
    this.#upMs = (1000 * BLOCK_SIZE * OVERHEAD) / up
    this.downMs = (1000 * BLOCK_SIZE * OVERHEAD) / down
  }

  offer(socket: Socket) {
    if (!this.#waiting.includes(socket)) this.#waiting.push(socket)
    this.#transmit()
  }

  drop(socket: Socket) {
    this.#waiting = this.#waiting.filter((other) => other !== socket)
  }

  #transmit() {
    const { now } = this.#clock
    const turn = this.#upFreeAt > now ? -1 : this.#waiting.findIndex(({ readyAt }) => readyAt <= now)
    if (turn >= 0) {
      const [socket] = this.#waiting.splice(turn, 1)
      const blocks = socket.transmit(this.#upMs)
      this.sentBlocks += blocks
      this.#upFreeAt = now + blocks * this.#upMs
      if (socket.hasMore) this.#waiting.push(socket)
    }
    let readyAt = Infinity
    for (const socket of this.#waiting) readyAt = Math.min(readyAt, socket.readyAt)
    const wakeAt = Math.max(readyAt, this.#upFreeAt)
    if (wakeAt >= this.#wakeAt) return
    this.#wakeAt = wakeAt
    this.#clock.at(wakeAt, this.#wake)
  }

  #wake = () => {
    if (this.#wakeAt > this.#clock.now) return
    this.#wakeAt = Infinity
    this.#transmit()
  }
}

interface Ends {
  from: Port
  to: Port
  delayMs: number
  /** Blocks are in the receiver's buffer, until it calls `read`. */
  readable: (blocks: Range) => void
}

/** Carries blocks one way, as TCP does. What has been written cannot be taken back. */
export class Socket {
  #clock: Clock
  #ends: Ends
  #queue: Range[] = []
  #unsent = 0
  #unread = 0
  #clearAt = 0

  constructor(clock: Clock, ends: Ends) {
    this.#clock = clock
    this.#ends = ends
  }

  get hasRoom() {
    return this.#unsent < BUFFER
  }

  get hasMore() {
    return this.#queue.length > 0
  }

  /** It sends no faster than the receiver's link and process take blocks in. */
  get readyAt() {
    return this.#unread < BUFFER ? this.#clearAt : Infinity
  }

  write(blocks: Range) {
    this.#unsent += blocks[1] - blocks[0]
    if (this.#queue.push(blocks) === 1) this.#ends.from.offer(this)
  }

  read([start, end]: Range) {
    const wasFull = this.#unread >= BUFFER
    this.#unread -= end - start
    if (wasFull && this.hasMore) this.#ends.from.offer(this)
  }

  /** The connection is broken, and what has not left is lost. */
  reset() {
    this.#queue = []
    this.#ends.from.drop(this)
  }

  /** Returns how many blocks it put on the wire. They flow through both links at once. */
  transmit(upMs: number) {
    const { to, delayMs, readable } = this.#ends
    const { now } = this.#clock
    const blocks = this.#queue.shift()!
    const count = blocks[1] - blocks[0]
    const entersAt = Math.max(to.downFreeAt, now + delayMs)
    to.downFreeAt = entersAt + count * to.downMs
    this.#clearAt = entersAt - delayMs
    this.#unsent -= count
    this.#clock.at(Math.max(to.downFreeAt, now + count * upMs + delayMs), () => {
      this.#unread += count
      readable(blocks)
    })
    return count
  }
}
