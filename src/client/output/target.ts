import { lstatSync, realpathSync, type Stats, statSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { BcastdError, errnoOf } from '../../base/errors.ts'
import type { Manifest } from '../../content/manifest.ts'
import { type RawPath, rawFromText, rawToBytes } from '../../content/raw-path.ts'
import { below, pathError, shown } from '../disk.ts'

export interface OutputTarget {
  /** Absolute. */
  path: RawPath
  /** The caller named this very path, rather than a directory for the publisher's name to go in. */
  named: boolean
  /** A device or a pipe: it is written to, and never replaced. */
  sink: boolean
}

/** Where the output goes. A decoded manifest's name is a single plain name, so it cannot lead anywhere else. */
export function findTarget({ kind, name }: Manifest, output: string | undefined): OutputTarget {
  if (output === '') throw new BcastdError('usage', 'the output path is empty: name a file or a directory')
  if (output === undefined) return { path: below(realPathOf('.'), name), named: false, sink: false }

  const typed = rawFromText(output)
  try {
    const found = statSync(rawToBytes(typed), { throwIfNoEntry: false })
    if (found?.isDirectory()) {
      const path = realPathOf(typed)
      return kind === 'directory'
        ? { path, named: true, sink: false }
        : { path: below(path, name), named: false, sink: false }
    }
    // Names such as /dev/stdout stand for an open file, even where that is a regular one.
    const sink = found !== undefined && (!found.isFile() || /^\/(dev\/(std|fd\/)|proc\/)/.test(output))
    if (sink && kind === 'directory') throw new BcastdError('path', `a directory cannot be written to ${shown(typed)}`)
    if (typed.endsWith('/') && kind !== 'directory') {
      throw new BcastdError('path', `${shown(typed)} is not a directory: create it, or name a file`)
    }
    return { path: sink ? typed : below(realPathOf(dirname(typed)), basename(typed)), named: true, sink }
  } catch (error) {
    if (errnoOf(error) !== 'ENOENT') throw pathError(error, 'write', typed)
    throw new BcastdError('path', `cannot write ${shown(typed)}: create the directory ${shown(dirname(typed))} first`)
  }
}

const realPathOf = (path: RawPath): RawPath => realpathSync.native(rawToBytes(path), 'latin1')

export const whatIsAt = (path: RawPath): Stats | undefined => lstatSync(rawToBytes(path), { throwIfNoEntry: false })
