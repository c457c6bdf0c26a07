import type { Stats } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { BLANK, StampTable } from '../blocks/stamp-table.ts'
import { indexOfPath } from '../content/entries.ts'
import type { Entry } from '../content/manifest.ts'
import type { StoreIndex } from './store-index.ts'

/** File times advance in ticks, and a second write within one tick leaves them as they were. */
const TICK_MS = 10
const COARSE_TICK_MS = 2000

const isCoarse = (ctimeMs: number): boolean => ctimeMs % 1000 === 0

/** How long until another write would be sure to give the file another ctime. */
function restOfTick(ctimeMs: number): number {
  const tick = isCoarse(ctimeMs) ? COARSE_TICK_MS : TICK_MS
  return Math.min(tick, ctimeMs + tick - Date.now())
}

/**
 * For each entry of a copy, the ctime at which all that is held of it was known to be right. Only hashing gives a file
 * a stamp, and only the store's own changes carry one forward, so any other change shows. A stamp is negative while its
 * file is being hashed.
 */
export class Stamps {
  readonly #index: StoreIndex
  readonly #digest: string
  readonly #entries: Entry[]
  #table?: StampTable
  #unsaved = false
  /** How often a file was found changed while it was being hashed. */
  #restarts = 0
  #lastPlace = 0

  constructor(index: StoreIndex, digest: string, entries: Entry[]) {
    this.#index = index
    this.#digest = digest
    this.#entries = entries
  }

  get unsaved(): boolean {
    return this.#unsaved
  }

  get count(): number {
    return this.#entries.length
  }

  match(entry: Entry, stats: Stats | undefined): boolean {
    const place = this.placeOf(entry)
    const stamp = this.#stamps[place]!
    return stats !== undefined && (stats.ctimeMs === stamp || (stamp > 0 && this.table.isBeingWritten(place)))
  }

  /** Movers have written to the files, and carried their stamps forward. */
  noteWrites(): void {
    this.#unsaved = true
  }

  set(entry: Entry, ctimeMs: number): void {
    this.#stamps[this.placeOf(entry)] = ctimeMs
    this.#unsaved = true
  }

  /** Call it before the store changes a file, and its result afterwards. */
  carry(entry: Entry, before: Stats | undefined): (after: Stats) => void {
    const place = this.placeOf(entry)
    if (before?.ctimeMs !== Math.abs(this.#stamps[place]!)) return () => {}
    return (after) => this.set(entry, Math.sign(this.#stamps[place]!) * after.ctimeMs)
  }

  /** Stamps these files as they are now, once `hash` has gone through them. */
  async renew(files: { entry: Entry; ctimeMs: number }[], hash: () => Promise<void>): Promise<void> {
    for (const { entry, ctimeMs } of files) {
      const stamp = this.#stamps[this.placeOf(entry)]!
      if (stamp < 0 && stamp !== -ctimeMs) this.#restarts++
      this.set(entry, -ctimeMs)
    }
    const restarts = this.#restarts
    const rest = files.reduce((longest, { ctimeMs }) => Math.max(longest, restOfTick(ctimeMs)), 0)
    if (rest > 0) await sleep(rest)
    await hash()
    if (restarts !== this.#restarts) return
    for (const { entry } of files) this.set(entry, Math.abs(this.#stamps[this.placeOf(entry)]!))
  }

  /** Call it before files are handed out. A short tick is waited out, and a file in a long one is hashed at its next use. */
  async leaveTick(): Promise<void> {
    let rest = 0
    for (const [place, stamp] of this.#stamps.entries()) {
      if (stamp <= 0 || stamp === BLANK || restOfTick(stamp) <= 0) continue
      if (isCoarse(stamp)) this.set(this.#entries[place]!, 0)
      else rest = Math.max(rest, restOfTick(stamp))
    }
    if (rest > 0) await sleep(rest)
  }

  /** They reach the disk at the index's next commit. */
  save(): void {
    if (this.#unsaved) this.#index.putStamps(this.#digest, Float64Array.from(this.#stamps))
    this.#unsaved = false
  }

  get table(): StampTable {
    if (!this.#table) {
      this.#table = StampTable.ofSize(this.count)
      this.#table.stamps.set(this.#index.stamps(this.#digest, this.count))
    }
    return this.#table
  }

  get #stamps(): Float64Array {
    return this.table.stamps
  }

  /** Entries nearly always come in order. */
  placeOf(entry: Entry): number {
    if (this.#entries[this.#lastPlace] !== entry && this.#entries[++this.#lastPlace] !== entry)
      this.#lastPlace = indexOfPath(this.#entries, entry.path)
    return this.#lastPlace
  }
}
