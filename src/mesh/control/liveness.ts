export const LIVENESS_TICK_MS = 1000
const IDLE_TICKS = 10
const MUTE_TICKS = 2
const DEAD_TICKS = 20

/**
 * Whether a peer is still there. Any byte from it counts, so a busy link is never taken for a dead one. Time is
 * counted in ticks, which do not pass while this process is itself frozen or starved.
 */
export class Liveness {
  readonly #bytesRead: () => number
  #heard = 0
  #quietTicks = 0
  /** Ticks since a ping, while nothing has arrived after it. */
  #unansweredTicks: number | undefined

  constructor(bytesRead: () => number) {
    this.#bytesRead = bytesRead
  }

  /** It has let a ping go unanswered. Nothing should wait for it, but it may yet come back. */
  get isMute(): boolean {
    return (this.#unansweredTicks ?? 0) >= MUTE_TICKS && this.#bytesRead() === this.#heard
  }

  /** Says what to do now. A peer that we are waiting for is pinged at once, and any other only now and then. */
  tick(isWaiting: boolean): 'ping' | 'drop' | undefined {
    const read = this.#bytesRead()
    if (read === this.#heard) {
      this.#quietTicks++
    } else {
      this.#heard = read
      this.#quietTicks = 0
      this.#unansweredTicks = undefined
    }
    if (this.#unansweredTicks !== undefined) return ++this.#unansweredTicks >= DEAD_TICKS ? 'drop' : undefined
    if (!isWaiting && this.#quietTicks < IDLE_TICKS) return undefined
    this.#unansweredTicks = 0
    return 'ping'
  }
}
