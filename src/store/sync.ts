import { execFile } from 'node:child_process'
import { open } from 'node:fs/promises'
import { promisify } from 'node:util'
import { errnoOf } from '../base/errors.ts'
import { parentOf, type RawPath, rawFromText, rawToBytes } from '../content/raw-path.ts'

/** Past this, syncing the whole filesystem once is quicker than syncing each path. */
const MAX_SINGLE_SYNCS = 32

/** Puts these files on the disk itself, with every directory that leads to them from `top`. */
export async function syncFiles(top: string, files: Iterable<RawPath>): Promise<void> {
  const topLength = rawFromText(top).length
  const paths = new Set<RawPath>()
  for (const file of files) {
    for (let path = file; path.length >= topLength; path = parentOf(path)) paths.add(path)
    if (paths.size > MAX_SINGLE_SYNCS) {
      // Node has no syncfs().
      await promisify(execFile)('sync', ['-f', top])
      return
    }
  }
  await Promise.all([...paths].map(syncOne))
}

async function syncOne(path: RawPath): Promise<void> {
  const handle = await open(rawToBytes(path)).catch((error: unknown) => {
    // Its copy has been removed meanwhile.
    if (errnoOf(error) !== 'ENOENT') throw error
  })
  try {
    await handle?.sync()
  } finally {
    await handle?.close()
  }
}
