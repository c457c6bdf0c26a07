import type { Logger } from 'pino'
import { messageOf } from '../../content/errors.ts'
import { RangeSet } from '../../content/range-set.ts'
import { pieceNameOf } from '../../content/reference.ts'
import type { Wanted } from './job.ts'
import type { Lease } from './lease.ts'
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
  readonly #refetches = new Set<Promise<void>>()

  constructor(deps: RepairsDeps, signal: AbortSignal) {
    this.#deps = deps
    this.#signal = signal
  }

  inspect(view: View, block: number): Promise<void> {
    const piece = view.volume.layout.pieceOf(view.inward(block))
    const key = `${view.copy.digest}/${view.volume.pieceId(piece)}/${piece}`
    const check = this.#checks.get(key) ?? this.#check(view, piece).finally(() => this.#checks.delete(key))
    this.#checks.set(key, check)
    return check
  }

  async settled(): Promise<void> {
    await Promise.all([...this.#checks.values(), ...this.#refetches])
  }

  async #check({ copy, volume }: View, piece: number): Promise<void> {
    const { log } = this.#deps
    const [broadcast] = this.#deps.named(copy.digest)
    const inManifest = volume === copy.manifestVolume
    const what = inManifest
      ? `the manifest of ${broadcast?.name ?? copy.digest}`
      : pieceNameOf(broadcast?.name ?? copy.digest, piece)
    const report = (error: unknown) => log.error(`could not repair ${what}: ${messageOf(error)}`)
    const damaged = await volume.check(new RangeSet([volume.layout.blocksOfPiece(piece)])).catch(report)
    if (!damaged || damaged.isEmpty) return
    log.warn(`${what} is damaged in the store, and will be fetched again`)
    if (!broadcast || copy.removed) return
    const refetch = this.#refetch(broadcast, inManifest ? new RangeSet() : damaged)
      .then(() => log.info(`repaired ${what}`), report)
      .finally(() => this.#refetches.delete(refetch))
    this.#refetches.add(refetch)
  }

  /** Opening it is what brings the manifest back. */
  async #refetch(broadcast: Wanted, blocks: RangeSet): Promise<void> {
    const lease = await this.#deps.open(broadcast, this.#signal)
    await lease.fetch({ blocks, check: 'none', signal: this.#signal }).finally(lease.release)
  }
}
