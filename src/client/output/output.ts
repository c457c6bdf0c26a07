import { dirname } from 'node:path'
import { Breather } from '../../content/breather.ts'
import { BcastdError, isOutOfSpace } from '../../content/errors.ts'
import type { RawPath } from '../../content/raw-path.ts'
import { below, noSpace, shown } from '../disk.ts'
import type { GetOptions } from '../options.ts'
import { compareByHash, equalsDownload } from './compare.ts'
import type { Download } from './download.ts'
import { moveIn } from './move-in.ts'
import { requireRoom } from './room.ts'
import { makeStaging } from './staging.ts'
import { type Survey, survey } from './survey.ts'
import type { Target } from './target.ts'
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
    const directory = found.merged.has('') ? path : dirname(path)
    await using staging = makeStaging(directory)
    await staging.removeAbandoned()
    const room = await requireRoom(this.#download, directory, staging)
    try {
      await this.#writeThrough(below(staging.path, 'output'))
    } catch (error) {
      throw isOutOfSpace(error) ? noSpace(room) : error
    }
  }

  async #writeThrough(staged: RawPath): Promise<void> {
    await writeTree(this.#download, staged, this.#breather)
    // Something may have appeared there during the fetch, such as the output of another get.
    const found = await this.#clearToWrite()
    if (!found) return
    await moveIn(this.#download.selection.entries, found.merged, staged, this.#target.path)
    this.#listLeft(found.foreign)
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
