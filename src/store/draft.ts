import { randomUUID } from 'node:crypto'
import { statSync } from 'node:fs'
import { DISK_BLOCK, type Footprint, onDisk } from '../base/footprint.ts'
import { makeDirectory } from '../blocks/copy-folder.ts'
import { folderPaths } from '../content/folder.ts'
import { BLOCK_SIZE, HASH_SIZE } from '../content/limits.ts'
import { checkLimits } from '../content/manifest-check.ts'
import type { ClaimOptions, Need, Space } from './space.ts'
import type { StoreDirectory } from './store-directory.ts'
import { FOLDER, sum } from './usage.ts'

/** A typical entry's share of a manifest. */
const MANIFEST_BYTES_PER_ENTRY = 64

/** A folder in which a new broadcast is put together, with room set aside for it. */
export class Draft {
  readonly id = randomUUID()
  readonly folder: string
  /** Set once the store has begun to take the folder over. */
  adoption?: Promise<unknown>
  /** How much the daemon itself has written to it. */
  writtenBytes = 0
  readonly #directory: StoreDirectory
  readonly #space: Space
  readonly #claimOptions: ClaimOptions
  #release?: () => void
  #size = 0
  #footprint = FOLDER

  constructor({ directory, space }: { directory: StoreDirectory; space: Space }, claimOptions: ClaimOptions) {
    this.#claimOptions = claimOptions
    this.#directory = directory
    this.#space = space
    this.folder = directory.scratchFolder(this.id)
  }

  get size(): number {
    return this.#size
  }

  get need(): Need {
    return this.#needOf(this.#footprint)
  }

  /** Sets aside room for content of this size in all: by default, one file. */
  async reserve(size: number, content: Footprint = { bytes: onDisk(size), inodes: 1 }): Promise<void> {
    checkLimits({ entries: 0, size })
    const manifest = { bytes: Math.max(DISK_BLOCK, content.inodes * MANIFEST_BYTES_PER_ENTRY), inodes: 1 }
    const footprint = sum(FOLDER, manifest, content)
    const release = await this.#space.claim(this, () => this.#needOf(footprint), this.#claimOptions)
    this.releaseRoom()
    this.#release = release
    this.#size = size
    this.#footprint = footprint
    for (const path of [this.folder, folderPaths(this.folder).data]) makeDirectory(path)
  }

  releaseRoom(): void {
    this.#release?.()
  }

  async discard(): Promise<void> {
    await Promise.allSettled([this.adoption])
    await this.#directory.discard(this.folder)
    this.releaseRoom()
  }

  /** The disk counts what is written already. A client adds each block's hash, which shows how much that is. */
  #needOf({ bytes, inodes }: Footprint): Need {
    const hashes = statSync(folderPaths(this.folder).hashes, { throwIfNoEntry: false })?.size ?? 0
    const writtenBytes = Math.min(this.#size, Math.max(this.writtenBytes, (hashes / HASH_SIZE) * BLOCK_SIZE))
    return { bytes: bytes - writtenBytes, inodes, writtenBytes }
  }
}
