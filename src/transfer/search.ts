import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from 'pino'
import { RangeSet } from '../base/range-set.ts'
import { Scope } from '../base/scope.ts'
import { shuffled } from '../base/shuffled.ts'
import { incompatibility } from '../mesh/compatibility.ts'
import type { Contact, Mesh } from '../mesh/mesh.ts'
import type { Volume } from '../store/volume.ts'
import { HoldingsAnswer, HoldingsQuery } from './queries.generated.ts'
import { HOLDINGS, MAX_QUERY_PIECES } from './queries.ts'

export interface SearchDeps {
  mesh: Mesh
  log: Logger
  volume: Volume
  /** The blocks that no source has, as of now. */
  unavailable(): RangeSet
  starving(): boolean
  /** `piece` is given if the holder has it as part of some other broadcast. */
  found(holder: Contact, piece?: number): void
  /** A node that should hold it cannot be reached. */
  blocked(error: unknown): void
  /** The whole mesh was asked, and nobody has any of what is missing. */
  exhausted(): void
}

export interface SearchTarget {
  name: string
  digest: string
  manifest: boolean
  publisher: string
}

const STEP_MS = 3000
/** Time for a holder that was just found to start sending, before the search is widened. */
const SETTLE_MS = 150
const MAX_PAUSE_MS = 5000
const LOOKUPS = 8
/** Holders to take from one step. Others may be searching too, and must not all pick the same. */
const MAX_FINDS = 4

/** Looks ever wider for missing blocks: the publisher, the manifest's providers, the pieces' own, the whole mesh. */
export class Search {
  readonly #deps: SearchDeps
  readonly #target: SearchTarget
  readonly #signal: AbortSignal
  #running = false
  #pauseMs = SETTLE_MS

  constructor(deps: SearchDeps, target: SearchTarget, signal: AbortSignal) {
    this.#deps = deps
    this.#target = target
    this.#signal = signal
  }

  /** Does nothing while a round is under way. */
  start(): void {
    if (this.#running) return
    this.#running = true
    // It can only fail by being aborted.
    this.#round().then(
      () => (this.#running = false),
      () => {},
    )
  }

  async #round(): Promise<void> {
    const { name, digest, publisher } = this.#target
    const isFirst = this.#pauseMs === SETTLE_MS
    // If a lookup runs out of time, as on a busy machine, the first round proves nothing.
    let isConclusive = true
    const lookUp = async (ids: string[], missing: Missing, signal: AbortSignal) => {
      await this.#askProviders(ids, missing, signal)
      if (isFirst && signal.aborted) isConclusive = false
    }
    const steps: Record<string, (missing: Missing, signal: AbortSignal) => Promise<unknown>> = {
      'its publisher': (missing, signal) => this.#ask({ id: publisher, addresses: [] }, missing, signal),
      "its manifest's records": (missing, signal) => lookUp([digest], missing, signal),
      "its pieces' records": (missing, signal) => lookUp([...missing.pieces.keys()].slice(0, LOOKUPS), missing, signal),
      'a survey': async (missing, signal) => {
        if ((await this.#askEveryone(missing, signal)) && isConclusive) this.#deps.exhausted()
      },
    }
    for (const [route, step] of Object.entries(steps)) {
      const missing = this.#missing()
      using scope = new Scope([this.#signal], STEP_MS)
      await step(missing, scope.signal).catch(() => {})
      if (missing.finds > 0) this.#deps.log.debug(`found holders of ${name} through ${route}`)
      await sleep(missing.finds > 0 ? SETTLE_MS : 0, undefined, { signal: this.#signal })
      if (this.#deps.starving()) continue
      this.#pauseMs = SETTLE_MS
      return
    }
    this.#pauseMs = Math.min(MAX_PAUSE_MS, 2 * this.#pauseMs)
    await sleep(this.#pauseMs, undefined, { signal: this.#signal })
  }

  #missing(): Missing {
    const { volume } = this.#deps
    const blocks = this.#deps.unavailable()
    const pieces = new Map<string, number>()
    for (const { piece } of this.#target.manifest ? [] : volume.layout.splitByPiece(blocks)) {
      if (!pieces.has(volume.pieceId(piece))) pieces.set(volume.pieceId(piece), piece)
      if (pieces.size === MAX_QUERY_PIECES) break
    }
    return { blocks, pieces, finds: 0 }
  }

  /** Records may be stale, so providers are asked in parallel as they turn up. */
  async #askProviders(ids: string[], missing: Missing, signal: AbortSignal): Promise<void> {
    const asked = new Map<string, Promise<unknown>>()
    const lookUp = async (id: string) => {
      for await (const provider of this.#deps.mesh.providers.find(id, signal)) {
        if (!asked.has(provider.id))
          asked.set(
            provider.id,
            this.#ask(provider, missing, signal).catch(() => {}),
          )
      }
    }
    await Promise.allSettled(ids.map(lookUp))
    await Promise.all(asked.values())
  }

  async #ask(contact: Contact, missing: Missing, signal: AbortSignal): Promise<void> {
    const { mesh } = this.#deps
    if (contact.id === mesh.id) return
    await mesh.connect(contact, signal).catch((error: unknown) => {
      if (contact.addresses.length > 0 && !signal.aborted) this.#deps.blocked(error)
      throw error
    })
    this.#consider(
      contact,
      await mesh.request(contact.id, HOLDINGS, this.#query(missing, MAX_QUERY_PIECES), signal),
      missing,
    )
  }

  /** Resolves to whether nobody has any of it. */
  async #askEveryone(missing: Missing, signal: AbortSignal): Promise<boolean> {
    const { mesh } = this.#deps
    const { answers, silent } = await mesh.survey(HOLDINGS, this.#query(missing, 4 * LOOKUPS), {
      signal,
      timeoutMs: STEP_MS - 500,
    })
    for (const answer of shuffled(answers)) if (answer.id !== mesh.id) this.#consider(answer, answer.body, missing)
    // A peer that is connected but mute may yet wake up with the blocks.
    return missing.finds === 0 && !silent.some((id) => mesh.peer(id))
  }

  #query({ pieces }: Missing, mostPieces: number): Uint8Array {
    return HoldingsQuery.encode({ ...this.#target, pieceIds: [...pieces.keys()].slice(0, mostPieces) })
  }

  #consider(holder: Contact, body: Uint8Array, missing: Missing): void {
    const answer = HoldingsAnswer.decode(body)
    const hasBlocks = RangeSet.fromEdges(answer.blocks).firstShared(missing.blocks) !== undefined
    const pieces = answer.pieceIds.filter((id) => missing.pieces.has(id))
    if (!hasBlocks && pieces.length === 0) return
    const peer = this.#deps.mesh.peer(holder.id)
    const problem = peer && incompatibility(peer)
    if (problem) return this.#deps.blocked(`${holder.id} has it, but ${problem}`)
    if (++missing.finds > MAX_FINDS) return
    if (hasBlocks) return this.#deps.found(holder)
    for (const id of pieces) {
      this.#deps.found(holder, missing.pieces.get(id))
      missing.pieces.delete(id)
    }
  }
}

/** What one step of a search looks for, and how many holders it has found. */
interface Missing {
  blocks: RangeSet
  /** The first pieces that have such blocks, by id. */
  pieces: Map<string, number>
  finds: number
}
