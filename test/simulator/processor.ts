import type { Clock } from './clock.ts'

/** One thread, which does its jobs in order and may be held up. */
export class Processor {
  /** A stopped one never does anything again. */
  stopped = false
  #clock: Clock
  #freeAt = 0
  #jobs: (() => void)[] = []

  constructor(clock: Clock) {
    this.#clock = clock
  }

  /** Keeps later jobs waiting. */
  spend(ms: number) {
    if (ms > 0) this.#freeAt = Math.max(this.#freeAt, this.#clock.now) + ms
  }

  run(job: () => void) {
    if (this.stopped) return
    if (this.#jobs.length === 0 && this.#freeAt <= this.#clock.now) return job()
    if (this.#jobs.push(job) === 1) this.#clock.at(this.#freeAt, this.#catchUp)
  }

  after(ms: number, job: () => void) {
    this.#clock.after(ms, () => this.run(job))
  }

  #catchUp = () => {
    while (!this.stopped && this.#jobs.length > 0) {
      if (this.#freeAt > this.#clock.now) return this.#clock.at(this.#freeAt, this.#catchUp)
      this.#jobs[0]()
      this.#jobs.shift()
    }
  }
}
