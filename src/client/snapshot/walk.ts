import { accessSync, type BigIntStats, constants, lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs'
import { basename } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { Breather } from '../../content/breather.ts'
import { BcastdError, errnoOf } from '../../content/errors.ts'
import { MAX_PATH_BYTES } from '../../content/limits.ts'
import { checkLimits } from '../../content/manifest-check.ts'
import { byPath, type Entry } from '../../content/manifest.ts'
import { isPlainName, type RawPath, rawFromText, rawToBytes } from '../../content/raw-path.ts'
import { below, pathError, readFully, shown, withFile } from '../disk.ts'
import type { PublishOptions } from '../options.ts'
import { type Graft, isOwnBlob, leadsAbove, targetInTree } from './links.ts'
import type { PrivatePaths } from './private-paths.ts'
import { type Source, type SourceFile, stampOf } from './source.ts'

/** File times advance in ticks of up to this long. */
const CLOCK_TICK_MS = 10
const PRIVATE = "a node's home and secret are never published"

interface Place {
  /** In the tree. */
  path: RawPath
  /** On disk, with no link before its last name. */
  at: RawPath
  graft: Graft
}

/** Lists what is to be published, and refuses what cannot be, before any content is copied. */
export async function walk(path: string, privatePaths: PrivatePaths, options: PublishOptions): Promise<Source> {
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
  readonly #ahead: Place[] = []
  readonly #entries: Entry[] = []
  #size = 0
  #lastChange = 0

  constructor(typed: RawPath, privatePaths: PrivatePaths, options: PublishOptions) {
    this.#typed = typed
    this.#privatePaths = privatePaths
    this.#options = options
  }

  async run(real: RawPath): Promise<Omit<Source, 'name'>> {
    const breather = new Breather(this.#options.signal)
    this.#ahead.push({ path: '', at: real, graft: { real, path: '' } })
    for (let place = this.#ahead.pop(); place; place = this.#ahead.pop()) {
      try {
        this.#visit(place)
      } catch (error) {
        throw pathError(error, 'read', this.#typedPath(place))
      }
      checkLimits({ entries: this.#entries.length + this.#ahead.length - 1, size: this.#size })
      await breather.step()
    }
    // A write in the same tick as the one before it leaves the stamp as it was, so reading begins after that tick.
    if (Date.now() - this.#lastChange < 2 * CLOCK_TICK_MS) await setTimeout(CLOCK_TICK_MS)
    return { entries: this.#entries.sort(byPath), size: this.#size }
  }

  #visit(place: Place): void {
    if (place.path.length > MAX_PATH_BYTES) this.#refuse(place, `is a path of more than ${MAX_PATH_BYTES} bytes`)
    const stats = lstatSync(rawToBytes(place.at), { bigint: true })
    if (this.#privatePaths.has(stats)) this.#leaveOut(place)
    else if (stats.isFile()) this.#addFile(place, stats)
    else if (stats.isDirectory()) this.#addDirectory(place)
    else if (stats.isSymbolicLink()) this.#addLink(place)
    else {
      const kind = stats.isFIFO() ? 'FIFO' : stats.isSocket() ? 'socket' : 'device'
      this.#refuse(place, `is a ${kind}: only files, directories and links can be published`)
    }
  }

  #addFile(place: Place, stats: BigIntStats): void {
    const { path, at } = place
    const size = Number(stats.size)
    if (size > 0) accessSync(rawToBytes(at), constants.R_OK)
    else if (withFile(rawToBytes(at), 'r', (fd) => readFully(fd, Buffer.alloc(1), 0))) {
      this.#refuse(place, 'has content but no size: it is being written, or must be published through a pipe')
    }
    const executable = (stats.mode & 0o111n) !== 0n
    const file: SourceFile = { type: 'file', path, size, executable, from: at, stamp: stampOf(stats) }
    this.#entries.push(file)
    this.#size += size
    this.#lastChange = Math.max(this.#lastChange, Number(stats.ctimeMs))
  }

  #addDirectory({ path, at, graft }: Place): void {
    this.#entries.push({ type: 'directory', path })
    for (const name of readdirSync(rawToBytes(at), 'latin1').reverse()) {
      this.#ahead.push({ path: below(path, name), at: below(at, name), graft })
    }
  }

  #addLink(place: Place): void {
    const { path, at, graft } = place
    const link = { path, at, target: readlinkSync(rawToBytes(at), 'latin1'), leadsTo: this.#follow(place) }
    const target = targetInTree(link, graft)
    const isBlob = isOwnBlob(link) && lstatSync(rawToBytes(link.leadsTo)).isFile()
    if (target === undefined && !isBlob && !this.#options.dereference) {
      this.#refuse(place, `is a link out of the tree, to ${shown(link.leadsTo)}: use --dereference to publish that too`)
    }
    if (this.#privatePaths.covers(link.leadsTo)) this.#leaveOut(place)
    else if (target !== undefined) this.#entries.push({ type: 'link', path, target })
    else if (leadsAbove(link, graft)) this.#refuse(place, 'is a link to a directory that contains it: remove the loop')
    else this.#ahead.push({ path, at: link.leadsTo, graft: { real: link.leadsTo, path, outer: graft } })
  }

  #follow(place: Place): RawPath {
    try {
      return realpathSync.native(rawToBytes(place.at), 'latin1')
    } catch (error) {
      if (!['ENOENT', 'ENOTDIR', 'ELOOP'].includes(errnoOf(error) ?? '')) throw error
      return this.#refuse(place, 'is a dangling link: remove it, or restore what it pointed to')
    }
  }

  #leaveOut(place: Place): void {
    this.#options.onNotice?.(`left out ${shown(this.#typedPath(place))}: ${PRIVATE}`)
  }

  #refuse(place: Place, reason: string): never {
    throw new BcastdError('path', `${shown(this.#typedPath(place))} ${reason}`)
  }

  #typedPath({ path }: Place): RawPath {
    return below(this.#typed, path)
  }
}
