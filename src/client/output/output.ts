import { readdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { BcastdError, isOutOfSpace } from '../../base/errors.ts'
import { TimeSlice } from '../../base/time-slice.ts'
import type { Entry } from '../../content/manifest.ts'
import { type RawPath, rawToBytes } from '../../content/raw-path.ts'
import { attempt, below, noSpace, shown } from '../disk.ts'
import type { GetOptions } from '../options.ts'
import type { WorkDirectory } from '../work-directory.ts'
import { Clones } from './clones.ts'
import { compareByHash, equalsFetched } from './compare.ts'
import { type Existing, findExisting } from './existing.ts'
import { moveIntoPlace } from './move-in.ts'
import { requireRoom } from './room.ts'
import { isStaging, makeStaging } from './staging.ts'
import type { StoreReader } from './store-reader.ts'
import type { OutputTarget } from './target.ts'
import { writeTree } from './write-tree.ts'

const MAX_LISTED = 20

/** The caller's copy. It is made under a temporary name, and moved to its place once whole. */
export class OutputWriter {
  readonly #reader: StoreReader
  readonly #target: OutputTarget
  readonly #options: GetOptions
  readonly #timeSlice: TimeSlice

  constructor(reader: StoreReader, target: OutputTarget, options: GetOptions) {
    this.#reader = reader
    this.#target = target
    this.#options = options
    this.#timeSlice = new TimeSlice(options.signal)
  }

  async write(): Promise<void> {
    const found = await this.#findExisting()
    // Inside a directory that exists, since that may be a mount point.
    const directory = found.merged.has('') ? this.#target.path : dirname(this.#target.path)
    if (!(await this.#needsWriting(found))) return this.#tidy(directory)
    await using staging = makeStaging(directory)
    await this.#removeAbandoned(staging)
    const staged = below(staging.path, 'output')
    const clones = await Clones.plan(this.#reader.selection, staged)
    const room = await requireRoom(this.#reader, directory, clones)
    try {
      await writeTree(this.#reader, staged, { clones, timeSlice: this.#timeSlice })
      await this.#deliver(staged, staging)
    } catch (error) {
      throw isOutOfSpace(error) ? noSpace(room) : error
    }
  }

  async #deliver(staged: RawPath, staging: WorkDirectory): Promise<void> {
    // Something may have appeared there during the fetch, such as the output of another get.
    const found = await this.#findExisting()
    if (!(await this.#needsWriting(found))) return
    const places = { from: staged, to: this.#target.path, aside: staging.path }
    await moveIntoPlace(this.#reader.selection.entries, found.merged, places)
    this.#listLeft(found.foreign)
  }

  #findExisting(): Promise<Existing> {
    return findExisting(this.#reader.selection, this.#target.path, this.#timeSlice)
  }

  /**
   * Not if the same content is there already. Throws if anything else is in the way. A part of the same content is not,
   * since that is what a get leaves if it is killed while it moves its output in.
   */
  async #needsWriting(found: Existing): Promise<boolean> {
    const { entries, manifest } = this.#reader.selection
    const replaces = this.#options.force || (this.#target.named && manifest.kind !== 'directory')
    if (!replaces) {
      const isWhole = found.alike.length === entries.length
      const hasOther = found.differs || found.foreign.length > 0 || (found.hasUnselected && !isWhole)
      if (hasOther || !(await this.#hasSameBytes(found.alike))) await this.#refuse(found)
      if (isWhole) return false
    }
    if (found.obstacle) throw found.obstacle
    return true
  }

  async #refuse({ merged }: Existing): Promise<never> {
    if (this.#reader.selection.manifest.kind !== 'directory') await this.#reader.intoStore()
    const problem = `${shown(this.#target.path)} ${merged.has('') ? 'is not empty' : 'exists, with other content'}`
    throw new BcastdError('path', `${problem}: use --force to overwrite, or choose another path with -o`)
  }

  async #hasSameBytes(entries: Entry[]): Promise<boolean> {
    if (entries.every(({ type }) => type !== 'file')) return true
    const there = { root: this.#target.path, entries }
    const answer = await compareByHash(this.#reader.selection, there, this.#timeSlice)
    return answer === 'unsure' ? equalsFetched(this.#reader, there) : answer === 'same'
  }

  /** A get that was killed after its last move has left nothing to do but this. */
  async #tidy(directory: RawPath): Promise<void> {
    const hasLeftovers = attempt(() => readdirSync(rawToBytes(directory), 'latin1').some(isStaging))
    await using staging = hasLeftovers ? attempt(() => makeStaging(directory)) : undefined
    if (staging) await this.#removeAbandoned(staging)
  }

  /** A tree may have been published with such a directory in it. */
  #removeAbandoned(staging: WorkDirectory): Promise<void> {
    const { entries } = this.#reader.selection.manifest
    return staging.removeAbandoned({ except: (name) => entries.some(({ path }) => path === name) })
  }

  #listLeft(foreign: RawPath[]): void {
    const { onNotice } = this.#options
    for (const path of foreign.slice(0, MAX_LISTED)) {
      onNotice?.(`left ${shown(below(this.#target.path, path))}, which is no part of the broadcast`)
    }
    if (foreign.length > MAX_LISTED) onNotice?.(`left ${foreign.length - MAX_LISTED} more`)
  }
}
