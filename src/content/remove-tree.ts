import { chmod, lstat, readdir, rm } from 'node:fs/promises'
import { errnoOf } from './errors.ts'

/** Like `rm -rf`, also where directories are read-only, as a store's are. It removes all that it can before it fails. */
export async function removeTree(path: string | Buffer): Promise<void> {
  if (!(await lstat(path).catch(() => undefined))?.isDirectory()) return rm(path, { force: true })
  // Another user's directory stays as it is, and the removal then says what is left.
  await chmod(path, 0o700).catch(() => {})
  const failures: unknown[] = []
  for (const name of await readdir(path, 'buffer').catch(ignoreMissing)) {
    await removeTree(Buffer.concat([Buffer.from(path), Buffer.from('/'), name])).catch((error) => failures.push(error))
  }
  if (failures.length > 0) throw failures[0]
  await rm(path, { recursive: true, force: true, maxRetries: 3 })
}

function ignoreMissing(error: unknown): never[] {
  if (errnoOf(error) !== 'ENOENT') throw error
  return []
}
