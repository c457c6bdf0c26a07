import { appendFile, chmod, writeFile } from 'node:fs/promises'
import { BcastdError } from '../base/errors.ts'
import type { Threads } from '../blocks/threads.ts'
import { folderPaths, storedMode } from '../content/folder.ts'
import { blocksIn, fromHex, pieceIdOf } from '../content/hash.ts'
import { HASH_SIZE } from '../content/limits.ts'
import { encodeManifest } from '../content/manifest-codec.ts'
import type { Manifest } from '../content/manifest.ts'
import { rawToBytes } from '../content/raw-path.ts'
import type { Draft } from './draft.ts'
import { UNSTAMPED } from './places.ts'

/** What a mover gives for a block that it cannot read. */
const UNREAD = Buffer.alloc(HASH_SIZE)

type Header = Pick<Manifest, 'kind' | 'name' | 'encoding' | 'pieceSize'>

/** Completes a draft of one file. The movers hash its pieces as they are written. */
export class DraftHasher {
  readonly #threads: Threads
  readonly #paths
  readonly #header: Header
  readonly #underWay: Promise<Buffer>[] = []
  readonly #pieceIds: string[] = []
  #position = 0

  constructor({ threads, draft }: { threads: Threads; draft: Draft }, header: Header) {
    this.#threads = threads
    this.#paths = folderPaths(draft.folder)
    this.#header = header
  }

  /** The file has grown to `size`. It waits only if the movers are behind. */
  async advance(size: number): Promise<void> {
    const { pieceSize } = this.#header
    while (size - this.#position >= pieceSize) {
      this.#start(pieceSize)
      if (this.#underWay.length > 2 * this.#threads.all.length) await this.#record()
    }
  }

  /** Seals the file, and writes its manifest. */
  async finish(size: number): Promise<void> {
    await this.advance(size)
    if (size > this.#position) this.#start(size - this.#position)
    if (size === 0) await writeFile(this.#paths.hashes, '')
    while (this.#underWay.length > 0) await this.#record()
    const entries = [{ type: 'file' as const, path: '', size, executable: false }]
    const manifest = encodeManifest({ ...this.#header, entries, pieceIds: fromHex(this.#pieceIds.join('')) })
    await chmod(rawToBytes(this.#paths.root(this.#header.name)), storedMode(false))
    await writeFile(this.#paths.manifest, manifest)
  }

  #start(size: number): void {
    const path = this.#header.name
    const range = { path, size, executable: false, stamp: 0, position: this.#position, offset: 0, length: size }
    const place = { folder: this.#paths.data, stamps: UNSTAMPED.memory, ranges: [range] }
    const hashes = this.#threads.hash({ pieceId: '0', start: 0, end: blocksIn(size), size, place })
    // If the upload fails first, nothing waits for it.
    hashes.catch(() => {})
    this.#underWay.push(hashes)
    this.#position += size
  }

  async #record(): Promise<void> {
    const hashes = await this.#underWay.shift()!
    if (hashes.includes(UNREAD))
      throw new BcastdError('failed', 'the store does not give back what was just written to it: check its disk')
    this.#pieceIds.push(pieceIdOf(hashes))
    await appendFile(this.#paths.hashes, hashes)
  }
}
