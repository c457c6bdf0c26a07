import { randomUUID } from 'node:crypto'
import fs from 'node:fs'
import { readdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { BcastdError, errnoOf, isOutOfSpace, messageOf } from '../content/errors.ts'
import type { StoreIndex } from './store-index.ts'

/** Whatever the umask. The store's own directory decides who can reach what is inside it. */
export function makeDirectory(path: fs.PathLike): void {
  if (fs.mkdirSync(path, { recursive: true }) !== undefined) fs.chmodSync(path, 0o755)
}

/** The store's directory: `copies/DIGEST` for what the index knows, and `scratch/` for drafts and what is being deleted. */
export class Shelves {
  readonly copies: string
  readonly #dir: string
  readonly #scratch: string

  constructor(dir: string) {
    this.#dir = dir
    this.copies = join(dir, 'copies')
    this.#scratch = join(dir, 'scratch')
  }

  /** Returns the digests that have a folder. */
  async open(index: StoreIndex, groupId?: number): Promise<Set<string>> {
    try {
      fs.mkdirSync(this.#dir, { recursive: true })
      await this.#takeOwnership(index)
      if (groupId !== undefined) fs.chownSync(this.#dir, -1, groupId)
      fs.chmodSync(this.#dir, groupId === undefined ? 0o700 : 0o750)
    } catch (cause) {
      if (cause instanceof BcastdError || isOutOfSpace(cause)) throw cause
      const cure = 'set store.dir to a directory that this user owns'
      throw new BcastdError('path', `cannot keep the store in ${this.#dir} (${messageOf(cause)}): ${cure}`, { cause })
    }
    await rm(this.#scratch, { recursive: true, force: true })
    makeDirectory(this.copies)
    fs.mkdirSync(this.#scratch, { mode: 0o700 })
    return new Set(await readdir(this.copies))
  }

  folderOf(digest: string): string {
    return join(this.copies, digest)
  }

  scratchFolder(id: string = randomUUID()): string {
    return join(this.#scratch, id)
  }

  /** The folder's name is free for a new copy as soon as this is called. */
  async discard(folder: string): Promise<void> {
    const doomed = this.scratchFolder()
    try {
      fs.renameSync(folder, doomed)
    } catch (error) {
      if (errnoOf(error) === 'ENOENT') return
      // A rename can need room on a full disk; deleting in place cannot.
      return fs.rmSync(folder, { recursive: true, force: true })
    }
    await rm(doomed, { recursive: true, force: true, maxRetries: 3 })
  }

  /** The store deletes what its index does not know, so it must never open another node's directory, or a user's. */
  async #takeOwnership(index: StoreIndex): Promise<void> {
    if (!index.storeId) {
      index.storeId = Buffer.from(`${randomUUID()}\n`)
      await index.commit()
    }
    const marker = join(this.#dir, 'bcastd-store')
    if (fs.existsSync(marker) && fs.readFileSync(marker).equals(index.storeId)) return
    if ([this.copies, this.#scratch].some((path) => fs.existsSync(path))) {
      const cure = 'give this node a store.dir of its own, or empty that one'
      throw new BcastdError('usage', `${this.#dir} holds data that does not belong to this node's home: ${cure}`)
    }
    fs.writeFileSync(marker, index.storeId, { flush: true })
  }
}
