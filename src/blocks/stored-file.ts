import fs from 'node:fs'
import { copyFile } from 'node:fs/promises'
import { errnoOf } from '../base/errors.ts'
import { storedMode } from '../content/folder.ts'
import { type RawPath, rawToBytes } from '../content/raw-path.ts'
import { type CopyFolder, mayChange, VIEWS } from './copy-folder.ts'
import type { FileRange } from './jobs.ts'
import { BLANK, type StampTable } from './stamp-table.ts'

const { COPYFILE_EXCL, COPYFILE_FICLONE, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_WRONLY } = fs.constants
const OWNER_WRITES = 0o200
/** Another thread that writes to the same read-only file may take the permission away again just before the open. */
const MAX_TRIES = 10

type StoredFile = Pick<FileRange, 'path' | 'executable' | 'stamp'>

/**
 * Opens a file of a copy for `write`, making it if need be, and carries its stamp past the change. It ends up read-only
 * if it was before or `isWhole`. Anyone who could read it can throughout.
 */
export async function changeFile(
  { folder, stamps }: { folder: CopyFolder; stamps: StampTable },
  { path, executable, stamp }: StoredFile,
  { isWhole }: { isWhole: boolean },
  write: (fd: number) => unknown,
): Promise<void> {
  let before: fs.Stats | undefined
  stamps.beginWrite(stamp, () => (before = folder.lstat(path)))
  try {
    before ??= folder.lstat(path)
    if (before && !before.isFile()) folder.move(path, folder.strayPath(path))
    else if (before && isAnothers(folder, path, before)) await replaceByCopy(folder, path)
    const readOnly = isWhole || (before !== undefined && (before.mode & OWNER_WRITES) === 0)
    const mode = storedMode(executable) | (readOnly ? 0 : OWNER_WRITES)
    const existing = before && openIfThere(folder, path, mode)
    // Only the first of overlapping writes has checked the stamp, and the file may have been deleted since.
    if (existing === undefined && stamps.stamps[stamp] !== BLANK) stamps.void(stamp)
    const fd = existing ?? open(folder, path, mode, O_CREAT)
    try {
      if (before) folder.refuseMount(fd, path)
      // A new file's mode has lost what the umask takes.
      if (readOnly || ((before?.mode ?? 0) & 0o7777) !== mode) fs.fchmodSync(fd, mode)
      await write(fd)
      if (fs.fstatSync(fd).ino !== folder.lstat(path)?.ino) stamps.void(stamp)
    } finally {
      fs.closeSync(fd)
    }
  } finally {
    stamps.endWrite(stamp, () => folder.lstat(path))
  }
}

function openIfThere(folder: CopyFolder, path: RawPath, mode: number): number | undefined {
  try {
    return open(folder, path, mode)
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return undefined
    throw error
  }
}

function open(folder: CopyFolder, path: RawPath, mode: number, flags = 0): number {
  for (let tries = 1; ; tries++) {
    try {
      return folder.change(path, (at) => fs.openSync(at, flags | O_WRONLY | O_NOFOLLOW | O_NONBLOCK, mode))
    } catch (error) {
      if (errnoOf(error) !== 'EACCES' || tries === MAX_TRIES) throw error
      folder.chmod(path, mode | OWNER_WRITES)
    }
  }
}

/** Writing to a file that has a name outside the store, as after `cp -l`, would change somebody's own file. */
function isAnothers(folder: CopyFolder, path: RawPath, stats: fs.Stats): boolean {
  const { nlink, ino } = stats
  if (!mayChange(stats)) return true
  if (nlink === 1) return false
  const inView = (view: RawPath) => folder.lstat(`${VIEWS}/${view}${path.slice(path.indexOf('/'))}`)?.ino === ino
  return nlink > 1 + folder.list(VIEWS).filter(inView).length
}

async function replaceByCopy(folder: CopyFolder, path: RawPath): Promise<void> {
  const { ino } = folder.lstat(path)!
  const copy = folder.strayPath(path)
  const [from, to] = [rawToBytes(folder.absolute(path)), rawToBytes(folder.absolute(copy))]
  try {
    await copyFile(from, to, COPYFILE_EXCL | COPYFILE_FICLONE)
    // Another write may have got there first, and its blocks are in the file that it made.
    if (folder.lstat(path)?.ino === ino) folder.move(copy, path)
  } finally {
    fs.rmSync(to, { force: true })
  }
}
