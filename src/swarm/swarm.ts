// All policy for moving one subject's blocks, with no clock, socket or disk: events come in as method calls, and actions
// go out through the deps, which must not call back before they return. Sets that are passed either way are only lent.
import type { RangeSet } from '../base/range-set.ts'
import { Download, type DownloadDeps, type DownloadOptions } from './download.ts'
import { TICK_MS } from './messages.ts'
import { Upload, type UploadDeps } from './upload.ts'

/** What both directions know of this node. */
export interface SwarmDeps {
  self: string
  /** The verified blocks that are here. */
  held(): RangeSet
  /** Whether a peer is in another zone. */
  isForeign(peer: string): boolean
  /** Roughly how many nodes the mesh has. */
  clusterSize(): number
  random(): number
}

/** This node's part in one subject's swarm: always an upload, and a download while a reader wants something. */
export class Swarm {
  readonly upload: Upload
  readonly #deps: SwarmDeps
  #download?: Download

  constructor(deps: SwarmDeps & UploadDeps) {
    this.#deps = deps
    this.upload = new Upload(deps, () => this.download)
  }

  get download(): Download | undefined {
    return this.#download?.ended ? undefined : this.#download
  }

  /** Nothing is fetched or served, so it needs no ticks and may be dropped. */
  get idle(): boolean {
    return !this.download && this.upload.idle
  }

  /** Only while there is no `download`. It starts with its first demand, and ends with its last. */
  openDownload(deps: DownloadDeps, options: DownloadOptions, now: number): Download {
    return (this.#download = new Download({ ...this.#deps, ...deps }, this.upload, options, now))
  }

  /** Blocks are held now that no source sent. */
  gained(blocks: RangeSet, now: number): void {
    this.upload.gained(blocks, now)
    this.download?.gained(blocks, now)
  }

  /** Blocks are held no longer. */
  lost(blocks: RangeSet, now: number): void {
    this.upload.lost(blocks)
    this.download?.lost(now)
  }

  /** The first is due after `TICK_MS`, and each returns when the next is. */
  tick(now: number): number {
    const tickMs = this.download?.tick(now) ?? TICK_MS
    this.upload.tick(now)
    return this.upload.hasNeighbours ? TICK_MS : tickMs
  }
}
