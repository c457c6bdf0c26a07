import { constants, mkdirSync, symlinkSync } from 'node:fs'
import { chmod, chown, copyFile, stat } from 'node:fs/promises'
import type { Breather } from '../../content/breather.ts'
import { folderPaths } from '../../content/folder.ts'
import type { FileEntry } from '../../content/manifest.ts'
import { fsPath, type RawPath, rawToBytes } from '../../content/raw-path.ts'
import { canClone, withFile, writeFully } from '../disk.ts'
import { MAX_SPAN } from './cursor.ts'
import type { Download } from './download.ts'

/** The umask takes its share of these. */
const modeOf = ({ executable }: FileEntry): number => (executable ? 0o777 : 0o666)

/** Writes the selection at `root`, where nothing may exist yet, while it is being fetched. */
export async function writeTree(download: Download, root: RawPath, breather: Breather): Promise<void> {
  const { entries, files, folder, storedRoot } = download.selection
  // Known beforehand, because a file can be cloned only once it is whole, but copied as it comes.
  const clones =
    files.some(({ entry }) => entry.size > MAX_SPAN) && (await canClone(folderPaths(folder).manifest, root))
  for (const entry of entries) {
    if (entry.type === 'directory') mkdirSync(fsPath(root, entry.path))
    await breather.step()
  }

  const buffer = Buffer.allocUnsafeSlow(MAX_SPAN)
  const bytesLeft = new Map<FileEntry, number>()
  for await (const span of download.spans({ anyOrder: true })) {
    const { entry, start, end } = span
    const path = fsPath(root, entry.path)
    const begun = bytesLeft.has(entry)
    const left = (bytesLeft.get(entry) ?? entry.size) - (end - start)
    if (left > 0) bytesLeft.set(entry, left)
    else bytesLeft.delete(entry)
    if (clones && entry.size > MAX_SPAN) {
      if (left === 0) await clone(fsPath(storedRoot, entry.path), path, entry)
    } else {
      const bytes = await download.read(span, buffer)
      withFile(path, begun ? 'r+' : 'wx', (fd) => writeFully(fd, bytes, start), modeOf(entry))
    }
  }

  // Links come last, so that nothing is written through one where the filesystem takes two names for the same.
  for (const entry of entries) {
    if (entry.type === 'file' && entry.size === 0) createEmpty(fsPath(root, entry.path), entry)
    await breather.step()
  }
  for (const entry of entries) {
    if (entry.type === 'link') symlinkSync(rawToBytes(entry.target), fsPath(root, entry.path))
    await breather.step()
  }
}

function createEmpty(path: Buffer, entry: FileEntry): void {
  withFile(path, 'wx', () => {}, modeOf(entry))
}

/** `copyFile` brings the stored file's mode along, and for root its owner, so both are put back. */
async function clone(from: Buffer, to: Buffer, entry: FileEntry): Promise<void> {
  createEmpty(to, entry)
  const { mode, uid, gid } = await stat(to)
  await copyFile(from, to, constants.COPYFILE_FICLONE)
  await chown(to, uid, gid)
  await chmod(to, mode)
}
