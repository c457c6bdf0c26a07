import { shuffled } from '../base/shuffled.ts'
import type { Parts } from './download.ts'

const MAX_HELPERS = 12

/** Finds idle holders for a node in a chain, so that their uplinks add up. Each connected peer is asked once. */
export class Helpers {
  readonly #parts: Parts
  readonly #unasked: string[]

  /** Those in other zones are of use only to a node that takes from `abroad` anyway. */
  constructor(parts: Parts, { abroad }: { abroad: boolean }) {
    const { deps } = parts
    this.#parts = parts
    this.#unasked = shuffled(deps.peers(), () => deps.random()).filter((peer) => abroad || !deps.isForeign(peer))
  }

  get isSearching(): boolean {
    return this.#unasked.length > 0 && this.#parts.sources.helpers.length < MAX_HELPERS
  }

  /** Most often nobody holds it yet, so it asks one peer at a time, and more only as they turn out to help. */
  probe(now: number): void {
    const { sources, demands } = this.#parts
    const found = sources.helpers.length
    for (const peer of this.#unasked.splice(0, Math.min(found + 1, MAX_HELPERS - found))) {
      if (sources.get(peer) || sources.isBanned(peer)) continue
      sources.open(peer, { type: 'probe', blocks: demands.need }, now).isHelper = true
    }
  }
}
