import type { Logger } from 'pino'
import { messageOf } from '../base/errors.ts'
import { RangeSet } from '../base/range-set.ts'
import { pieceNameOf } from '../content/reference.ts'
import type { Copy } from '../store/copy.ts'
import type { Lease } from './lease.ts'
import type { Wanted } from './subject.ts'
import type { View } from './view.ts'

export interface RepairsDeps {
  log: Logger
  named(digest: string): Wanted[]
  open(broadcast: Wanted, signal: AbortSignal): Promise<Lease>
}

/** Checks a piece that a peer has complained of, and fetches again what turns out to be damaged. */
export class Repairs {
  readonly #deps: RepairsDeps
  readonly #signal: AbortSignal
  /** By piece, so that many complaints cost one check. */
  readonly #checks = new Map<string, Promise<void>>()
  readonly #refetches = new Map<string, Promise<void>>()

  constructor(deps: RepairsDeps, signal: AbortSignal) {
    this.#deps = deps
    this.#signal = signal
  }

  inspect(view: View, block: number): void {
    const piece = view.volume.layout.pieceOf(view.inward(RangeSet.of(block, block + 1)).next())
    const key = `${view.copy.digest}/${view.volume.pieceId(piece)}/${piece}`
    const check = this.#checks.get(key) ?? this.#check(view, piece).finally(() => this.#checks.delete(key))
    this.#checks.set(key, check)
  }

  /** For a copy whose manifest turned out to be damaged when it was read. */
  restoreManifest({ digest }: Copy): void {
    const [broadcast] = this.#deps.named(digest)
    if (broadcast) this.#refetch(broadcast, `the manifest of ${broadcast.name}`, new RangeSet())
  }

  async settled(): Promise<void> {
    await Promise.all([...this.#checks.values(), ...this.#refetches.values()])
  }

  async #check({ copy, volume }: View, piece: number): Promise<void> {
    const [broadcast] = this.#deps.named(copy.digest)
    const name = broadcast?.name ?? copy.digest
    const inManifest = volume === copy.manifestVolume
    const what = inManifest ? `the manifest of ${name}` : pieceNameOf(name, piece)
    const blocks = new RangeSet([volume.layout.blocksOfPiece(piece)])
    const damaged = await volume
      .flush(blocks)
      .then(() => volume.check(blocks))
      .catch((error: unknown) => this.#report(what, error))
    if (damaged && !damaged.isEmpty && broadcast && !copy.removed)
      this.#refetch(broadcast, what, inManifest ? new RangeSet() : damaged)
  }

  #refetch(broadcast: Wanted, what: string, blocks: RangeSet): void {
    const { log } = this.#deps
    const key = `${what}/${blocks.edges.join()}`
    if (this.#refetches.has(key)) return
    log.warn(`${what} is damaged in the store, and will be fetched again`)
    // Opening it is what brings the manifest back.
    const refetch = this.#deps
      .open(broadcast, this.#signal)
      .then((lease) => lease.fetch({ blocks, signal: this.#signal }).finally(lease.release))
      .then(
        () => log.info(`repaired ${what}`),
        (error: unknown) => this.#report(what, error),
      )
      .finally(() => this.#refetches.delete(key))
    this.#refetches.set(key, refetch)
  }

  #report(what: string, error: unknown): void {
    if (!this.#signal.aborted) this.#deps.log.error(`could not repair ${what}: ${messageOf(error)}`)
  }
}
