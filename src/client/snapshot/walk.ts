import { accessSync, type BigIntStats, constants, lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs'
import { basename } from 'node:path'
import { BcastdError, errnoOf } from '../../base/errors.ts'
import { TimeSlice } from '../../base/time-slice.ts'
import { MAX_PATH_BYTES } from '../../content/limits.ts'
import { checkLimits } from '../../content/manifest-check.ts'
import { byPath, type Entry } from '../../content/manifest.ts'
import { isPlainName, type RawPath, rawFromText, rawToBytes } from '../../content/raw-path.ts'
import { below, pathError, readFully, shown, withFile } from '../disk.ts'
import type { PublishOptions } from '../options.ts'
import { isOwnBlob, leadsAbove, targetInTree } from './links.ts'
import type { PrivatePaths } from './private-paths.ts'
import { locate, type TreePlace, type SourceTree, type SourceFile } from './source.ts'
import { settlesAt, stampOf, waitUntil } from './stamp.ts'

const PRIVATE = "a node's home, and any copy of its key or the secret, are never published"

/** Lists what is to be published, and refuses what cannot be, before any content is copied. */
export async function walk(path: string, privatePaths: PrivatePaths, options: PublishOptions): Promise<SourceTree> {
  const typed = rawFromText(path)
  const real = realRootOf(typed)
  if (privatePaths.covers(real)) throw new BcastdError('path', `cannot publish ${shown(typed)}: ${PRIVATE}`)
  const name = [rawFromText(options.filename ?? ''), basename(typed), basename(real)].find(isPlainName) ?? 'root'
  return { name, ...(await new Walk(typed, privatePaths, options).run(real)) }
}

function realRootOf(typed: RawPath): RawPath {
  try {
    return realpathSync.native(rawToBytes(typed), 'latin1')
  } catch (error) {
    throw pathError(error, 'read', typed)
  }
}

class Walk {
  readonly #typed: RawPath
  readonly #privatePaths: PrivatePaths
  readonly #options: PublishOptions
  readonly #ahead: TreePlace[] = []
  readonly #entries: Entry[] = []
  #size = 0
  #settlesAt = 0

  constructor(typed: RawPath, privatePaths: PrivatePaths, options: PublishOptions) {
    this.#typed = typed
    this.#privatePaths = privatePaths
    this.#options = options
  }

  async run(real: RawPath): Promise<Omit<SourceTree, 'name'>> {
    const timeSlice = new TimeSlice(this.#options.signal)
    this.#ahead.push({ path: '', graft: { real, path: '' } })
    for (let place = this.#ahead.pop(); place; place = this.#ahead.pop()) {
      try {
        this.#visit(place)
      } catch (error) {
        throw pathError(error, 'read', this.#typedPath(place))
      }
      checkLimits({ entries: this.#entries.length + this.#ahead.length - 1, size: this.#size })
      await timeSlice.step()
    }
    await waitUntil(this.#settlesAt, this.#options.signal)
    return { entries: this.#entries.sort(byPath), size: this.#size }
  }

  #visit(place: TreePlace): void {
    if (place.path.length > MAX_PATH_BYTES) this.#refuse(place, `is a path of more than ${MAX_PATH_BYTES} bytes`)
    const at = rawToBytes(locate(place))
    const stats = lstatSync(at, { bigint: true })
    if (this.#privatePaths.has(at, stats)) this.#leaveOut(place)
    else if (stats.isFile()) this.#addFile(place, at, stats)
    else if (stats.isDirectory()) this.#addDirectory(place, at)
    else if (stats.isSymbolicLink()) this.#addLink(place)
    else {
      const kind = stats.isFIFO() ? 'FIFO' : stats.isSocket() ? 'socket' : 'device'
      this.#refuse(place, `is a ${kind}: only files, directories and links can be published`)
    }
  }

  #addFile(place: TreePlace, at: Buffer, stats: BigIntStats): void {
    const { path, graft } = place
    const size = Number(stats.size)
    if (size > 0) accessSync(at, constants.R_OK)
    else if (withFile(at, 'r', (fd) => readFully(fd, Buffer.alloc(1), 0))) {
      this.#refuse(place, 'has content but no size: it is being written, or must be published through a pipe')
    }
    const executable = (stats.mode & 0o111n) !== 0n
    const file: SourceFile = { type: 'file', path, size, executable, graft, stamp: stampOf(stats) }
    this.#entries.push(file)
    this.#size += size
    if (size > 0) this.#settlesAt = Math.max(this.#settlesAt, settlesAt(stats))
  }

  #addDirectory({ path, graft }: TreePlace, at: Buffer): void {
    this.#entries.push({ type: 'directory', path })
    for (const name of readdirSync(at, 'latin1').reverse()) {
      this.#ahead.push({ path: below(path, name), graft })
    }
  }

  #addLink(place: TreePlace): void {
    const { path, graft } = place
    const at = locate(place)
    const link = { path, at, target: readlinkSync(rawToBytes(at), 'latin1'), leadsTo: this.#follow(place) }
    const target = targetInTree(link, graft)
    const isBlob = isOwnBlob(link) && lstatSync(rawToBytes(link.leadsTo)).isFile()
    if (target === undefined && !isBlob && !this.#options.dereference) {
      this.#refuse(place, `is a link out of the tree, to ${shown(link.leadsTo)}: use --dereference to publish that too`)
    }
    if (this.#privatePaths.covers(link.leadsTo)) this.#leaveOut(place)
    else if (target !== undefined) this.#entries.push({ type: 'link', path, target })
    else if (leadsAbove(link, graft)) this.#refuse(place, 'is a link to a directory that contains it: remove the loop')
    else this.#ahead.push({ path, graft: { real: link.leadsTo, path, outer: graft } })
  }

  #follow(place: TreePlace): RawPath {
    try {
      return realpathSync.native(rawToBytes(locate(place)), 'latin1')
    } catch (error) {
      if (!['ENOENT', 'ENOTDIR', 'ELOOP'].includes(errnoOf(error) ?? '')) throw error
      return this.#refuse(place, 'is a dangling link: remove it, or restore what it pointed to')
    }
  }

  #leaveOut(place: TreePlace): void {
    this.#options.onNotice?.(`left out ${shown(this.#typedPath(place))}: ${PRIVATE}`)
  }

  #refuse(place: TreePlace, reason: string): never {
    throw new BcastdError('path', `${shown(this.#typedPath(place))} ${reason}`)
  }

  #typedPath({ path }: TreePlace): RawPath {
    return below(this.#typed, path)
  }
}
