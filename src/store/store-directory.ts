import { randomUUID } from 'node:crypto'
import fs from 'node:fs'
import { join } from 'node:path'
import type { Logger } from 'pino'
import { BcastdError, errnoOf, isOutOfSpace, messageOf } from '../base/errors.ts'
import { removeTree } from '../base/remove-tree.ts'
import { makeDirectory } from '../blocks/copy-folder.ts'
import { type Mark, Marker } from './marker.ts'
import type { StoreIndex } from './store-index.ts'

const DIGEST = /^[0-9a-f]{64}$/
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/

export interface StoreDirectoryOptions {
  dir: string
  /** The node's peer id. */
  owner: string
  home: string
  /** Whether a daemon runs in some other home. */
  isRunningIn(home: string): Promise<boolean>
  /** A group that may read it. */
  groupId?: number
}

export interface Findings {
  /** Those that have a folder. */
  digests: Set<string>
  /** The database was lost, or has been set back. */
  isIndexOlder: boolean
  /** That, or the index describes a directory that stood in for this one. */
  knowsMore: boolean
}

/** The store's directory: `copies/DIGEST` for each copy, and `scratch/` for drafts and what is being deleted. */
export class StoreDirectory {
  readonly copies: string
  readonly #index: StoreIndex
  readonly #log: Logger
  readonly #options: StoreDirectoryOptions
  readonly #scratch: string
  readonly #marker: Marker
  /** Set while the index describes the directory. */
  #id?: string

  constructor({ index, log }: { index: StoreIndex; log: Logger }, options: StoreDirectoryOptions) {
    this.#index = index
    this.#log = log
    this.#options = options
    this.copies = join(options.dir, 'copies')
    this.#scratch = join(options.dir, 'scratch')
    this.#marker = new Marker(options.dir)
    index.onCommit = (commits) => this.#noteCommit(commits)
  }

  /** Whether the directory is still the one that was opened. Its disk may have been unmounted, or mounted late. */
  get isInPlace(): boolean {
    return this.#id !== undefined && this.#marker.read()?.id === this.#id && fs.existsSync(this.copies)
  }

  /** The directory and the index are tied together only after `takeIn`, so a crash meanwhile loses nothing. */
  async open<Taken>(takeIn: (findings: Findings) => Promise<Taken>): Promise<Taken> {
    const index = this.#index
    this.#id = undefined
    await this.#refuseIfInUse()
    const mark = this.#prepare()
    const digests = new Set(fs.readdirSync(this.copies).filter((name) => DIGEST.test(name)))
    const isIndexOlder = index.storeId === undefined ? digests.size > 0 : mark.commits > index.commits
    const taken = await takeIn({ digests, isIndexOlder, knowsMore: isIndexOlder || mark.id !== index.storeId })
    index.tieTo(mark)
    await index.commit()
    this.#id = mark.id
    this.#noteCommit(index.commits)
    return taken
  }

  /** What is in `scratch/` now, for `discard`. */
  leftovers(): string[] {
    return fs.readdirSync(this.#scratch).flatMap((name) => (UUID.test(name) ? join(this.#scratch, name) : []))
  }

  folderOf(digest: string): string {
    return join(this.copies, digest)
  }

  scratchFolder(id: string = randomUUID()): string {
    return join(this.#scratch, id)
  }

  /** The folder's name is free for a new copy as soon as this is called. What cannot be removed is only reported. */
  async discard(folder: string): Promise<void> {
    let doomed = this.scratchFolder()
    try {
      makeDirectory(this.#scratch, 0o700)
      fs.renameSync(folder, doomed)
    } catch (error) {
      if (errnoOf(error) === 'ENOENT') return
      // A rename can need room on a full disk; deleting in place cannot.
      doomed = folder
    }
    await removeTree(doomed).catch((error: unknown) => {
      this.#log.warn({ error: messageOf(error) }, `cannot remove all of ${doomed}: remove it as root`)
    })
  }

  /** A copy of a home has the same peer id and the same index, so only this tells it from the original. */
  async #refuseIfInUse(): Promise<void> {
    const { dir, home } = this.#options
    const other = fs.existsSync(this.#marker.path) && !this.#isInHome() ? this.#marker.read()?.home : undefined
    if (other === undefined || other === home || !(await this.#options.isRunningIn(other))) return
    throw new BcastdError('usage', `the daemon in ${other} uses ${dir}: give this node a store.dir of its own`)
  }

  #isInHome(): boolean {
    return fs.realpathSync(this.#options.dir) === join(fs.realpathSync(this.#options.home), 'store')
  }

  #prepare(): Mark {
    const { dir, groupId, owner, home } = this.#options
    try {
      fs.mkdirSync(dir, { recursive: true })
      const found = this.#marker.read()
      if (!this.#isOwn(found)) throw this.#foreign(found)
      if (groupId !== undefined) fs.chownSync(dir, -1, groupId)
      fs.chmodSync(dir, groupId === undefined ? 0o700 : 0o750)
      const mark = { id: randomUUID(), commits: 0, ...found, owner, home }
      if (found?.owner !== owner || found.home !== home) this.#marker.write(mark, { anew: true })
      makeDirectory(this.copies)
      makeDirectory(this.#scratch, 0o700)
      return mark
    } catch (cause) {
      if (cause instanceof BcastdError || isOutOfSpace(cause)) throw cause
      const cure = 'mount its disk, or set store.dir to a directory that this user owns'
      throw new BcastdError('path', `cannot keep the store in ${dir} (${messageOf(cause)}): ${cure}`, { cause })
    }
  }

  /** The store evicts and destroys, so it must never open another node's directory, or a user's. */
  #isOwn(mark: Mark | undefined): boolean {
    if (this.#isInHome()) return true
    if (mark) return mark.owner === this.#options.owner || this.#index.hasDescribed(mark.id)
    if (!fs.existsSync(this.copies)) return !fs.existsSync(this.#scratch)
    return fs.readdirSync(this.copies).every((name) => DIGEST.test(name))
  }

  #foreign(mark: Mark | undefined): BcastdError {
    const takeOver = `; if the node that it was made by is gone for good, delete only ${this.#marker.path}, and this one takes its copies in`
    const cure = `give this node a store.dir of its own${mark ? takeOver : ''}`
    return new BcastdError('usage', `${this.#options.dir} holds data that does not belong to this node's home: ${cure}`)
  }

  #noteCommit(commits: number): void {
    try {
      if (this.isInPlace) this.#marker.write({ id: this.#id!, ...this.#options, commits })
    } catch (error) {
      this.#log.warn({ error: messageOf(error) }, `cannot write ${this.#marker.path}`)
    }
  }
}
