// What reading a source and writing an output have in common.
import { closeSync, constants, openSync, readSync } from 'node:fs'
import { copyFile, rm } from 'node:fs/promises'
import { getSystemErrorMap } from 'node:util'
import { diskRoom } from '../base/disk-room.ts'
import { BcastdError } from '../base/errors.ts'
import { type Footprint, onDisk } from '../base/footprint.ts'
import { showSize } from '../base/sizes.ts'
import { type RawPath, rawToBytes, rawToText } from '../content/raw-path.ts'

/** Quoted, so that a name with a line break or an escape sequence stays harmless text. */
export const shown = (path: RawPath): string => JSON.stringify(rawToText(path))

export const below = (parent: RawPath, name: RawPath): RawPath =>
  parent === '' || name === '' || parent.endsWith('/') ? parent + name : `${parent}/${name}`

/** Gives a system error the path that the user knows. Any other error passes through. */
export function pathError(error: unknown, doing: string, path: RawPath): unknown {
  const [, reason] = getSystemErrorMap().get((error as NodeJS.ErrnoException | undefined)?.errno ?? 0) ?? []
  return reason ? new BcastdError('path', `cannot ${doing} ${shown(path)}: ${reason}`, { cause: error }) : error
}

/** For a look at the disk whose failure is answer enough. */
export function attempt<Result>(look: () => Result): Result | undefined {
  try {
    return look()
  } catch {
    return undefined
  }
}

export interface Room {
  directory: RawPath
  needed: Footprint
  free: Footprint
}

/** A number is the size of one file. */
export function measureRoom(directory: RawPath, needed: Footprint | number): Room {
  const footprint = typeof needed === 'number' ? { bytes: onDisk(needed), inodes: 1 } : needed
  return { directory, needed: footprint, free: diskRoom(rawToBytes(directory)).free }
}

export const fits = ({ needed, free }: Room): boolean => needed.bytes <= free.bytes && needed.inodes <= free.inodes

/** Names what ran out, so it must be called before anything is cleaned up. */
export function noSpace({ directory, needed, free }: Room, purpose = ''): BcastdError {
  const lacksInodes = needed.inodes > free.inodes || attempt(() => diskRoom(rawToBytes(directory)).free.inodes) === 0
  const [unit, show] = lacksInodes ? (['inodes', showInodes] as const) : (['bytes', showSize] as const)
  const figures = `${show(needed[unit])} needed${purpose}, ${Number.isFinite(free[unit]) ? show(free[unit]) : 'less'} free`
  const aside = needed[unit] <= free[unit] ? ' when it began' : ''
  return new BcastdError('no-space', `no space in ${shown(directory)}: ${figures}${aside}; make room and try again`)
}

const showInodes = (count: number): string => `${count} ${count === 1 ? 'inode' : 'inodes'}`

/** Whether a copy of `file` can share its blocks, found by trying at `freePath`. */
export async function canClone(file: string, freePath: RawPath): Promise<boolean> {
  const trial = rawToBytes(freePath)
  try {
    await copyFile(file, trial, constants.COPYFILE_FICLONE_FORCE)
    return true
  } catch {
    return false
  } finally {
    await rm(trial, { force: true })
  }
}

/** Whether the file had enough bytes to fill `bytes`. */
export function readFully(fd: number, bytes: Uint8Array, position: number): boolean {
  for (let done = 0; done < bytes.length;) {
    const count = readSync(fd, bytes, done, bytes.length - done, position + done)
    if (count === 0) return false
    done += count
  }
  return true
}

export function withFile<Result>(
  path: Buffer,
  flags: string | number,
  use: (fd: number) => Result,
  mode?: number,
): Result {
  const fd = openSync(path, flags, mode)
  try {
    return use(fd)
  } finally {
    closeSync(fd)
  }
}
