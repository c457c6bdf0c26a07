import { randomBytes } from 'node:crypto'
import { mkdirSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { dirname } from 'node:path'
import { Breather } from '../../content/breather.ts'
import { BcastdError, isOutOfSpace } from '../../content/errors.ts'
import { type RawPath, rawToBytes } from '../../content/raw-path.ts'
import { below, measureRoom, noSpace, shown } from '../disk.ts'
import type { GetOptions } from '../options.ts'
import { compareByHash, equalsDownload } from './compare.ts'
import type { Download } from './download.ts'
import { moveIn } from './move-in.ts'
import { type Survey, survey } from './survey.ts'
import { STAGING_PREFIX, type Target } from './target.ts'
import { writeTree } from './write-tree.ts'

const MAX_LISTED = 20

/** The caller's copy. It is made under a temporary name, and moved to its place once whole. */
export class Output {
  readonly #download: Download
  readonly #target: Target
  readonly #options: GetOptions
  readonly #breather: Breather

  constructor(download: Download, target: Target, options: GetOptions) {
    this.#download = download
    this.#target = target
    this.#options = options
    this.#breather = new Breather(options.signal)
  }

  async write(): Promise<void> {
    const found = await this.#clearToWrite()
    if (!found) return
    const { path } = this.#target
    // Inside a directory that exists, since that may be a mount point.
    const room = measureRoom(found.merged.has('') ? path : dirname(path), this.#download.selection.size)
    if (room.needed > room.free) throw noSpace(room)
    try {
      await this.#stageIn(room.directory)
    } catch (error) {
      throw isOutOfSpace(error) ? noSpace(room) : error
    }
  }

  async #stageIn(directory: RawPath): Promise<void> {
    const staging = below(directory, STAGING_PREFIX + randomBytes(6).toString('hex'))
    mkdirSync(rawToBytes(staging))
    try {
      const staged = below(staging, 'output')
      await writeTree(this.#download, staged, this.#breather)
      // Something may have appeared there during the fetch, such as the output of another get.
      const found = await this.#clearToWrite()
      if (!found) return
      await moveIn(this.#download.selection.entries, found.merged, staged, this.#target.path)
      this.#listLeft(found.foreign)
    } finally {
      await rm(rawToBytes(staging), { recursive: true, force: true })
    }
  }

  /** Gives nothing if the same content is there already, and throws if anything else is in the way. */
  async #clearToWrite(): Promise<Survey | undefined> {
    const { selection } = this.#download
    const { path, named } = this.#target
    const found = await survey(selection, path, this.#breather)
    const replaces = this.#options.force || (named && selection.manifest.kind !== 'directory')
    if (found.vacant || replaces) {
      if (found.obstacle) throw found.obstacle
      return found
    }
    if (found.alike && (await this.#hasSameBytes())) return undefined
    if (selection.manifest.kind !== 'directory') await this.#download.intoStore()
    const problem = found.merged.has('') ? 'is not empty' : 'exists, with other content'
    throw new BcastdError('path', `${shown(path)} ${problem}: use --force to overwrite, or choose another path with -o`)
  }

  async #hasSameBytes(): Promise<boolean> {
    const { path } = this.#target
    const answer = await compareByHash(this.#download.selection, path, this.#breather)
    return answer === 'unsure' ? equalsDownload(this.#download, path) : answer === 'same'
  }

  #listLeft(foreign: RawPath[]): void {
    const { onNotice } = this.#options
    for (const path of foreign.slice(0, MAX_LISTED)) {
      onNotice?.(`left ${shown(below(this.#target.path, path))}, which is no part of the broadcast`)
    }
    if (foreign.length > MAX_LISTED) onNotice?.(`left ${foreign.length - MAX_LISTED} more`)
  }
}
