import { chmod, opendir, rmdir, unlink } from 'node:fs/promises'
import { errnoOf } from './errors.ts'

const AT_ONCE = 64

/**
 * Like `rm -rf`, also where directories are read-only, as a store's are. It never enters a mount, and removes all that
 * it can before it fails.
 */
export async function removeTree(path: string | Buffer): Promise<void> {
  try {
    return await rmdir(path)
  } catch (error) {
    if (errnoOf(error) === 'ENOTDIR') return unlink(path).catch(ignoreMissing)
    if (errnoOf(error) !== 'ENOTEMPTY') return ignoreMissing(error)
  }
  await empty(Buffer.from(path)).catch(ignoreMissing)
  await rmdir(path).catch(ignoreMissing)
}

async function empty(directory: Buffer): Promise<void> {
  // Another user's directory stays as it is, and the removal then says what is left.
  await chmod(directory, 0o700).catch(() => {})
  const failures: unknown[] = []
  const note = (error: unknown) => void failures.push(error)
  const unlinking: Promise<void>[] = []
  for await (const found of await opendir(directory, { encoding: 'latin1', bufferSize: AT_ONCE })) {
    const path = Buffer.concat([directory, Buffer.from(`/${found.name}`, 'latin1')])
    if (found.isDirectory()) await removeTree(path).catch(note)
    else unlinking.push(unlink(path).catch(ignoreMissing).catch(note))
    if (unlinking.length === AT_ONCE) await Promise.all(unlinking.splice(0))
  }
  await Promise.all(unlinking)
  if (failures.length > 0) throw failures[0]
}

function ignoreMissing(error: unknown): void {
  if (errnoOf(error) !== 'ENOENT') throw error
}
