import { statfs } from 'node:fs/promises'
import type { Database } from '../content/database.ts'
import { BcastdError, isOutOfSpace, messageOf } from '../content/errors.ts'
import { MIB } from '../content/limits.ts'

/** LevelDB's write buffer. */
const FLUSH_ROOM = 4 * MIB
/** What abstract-level has its implementations provide. Every write, a sublevel's too, comes down to one of these. */
const WRITES = ['_put', '_del', '_batch'] as const
type Implementation = Record<(typeof WRITES)[number], (...args: unknown[]) => Promise<void>>

/** LevelDB gives the system's reason only in words. */
export const metFullDisk = (error: unknown): boolean =>
  isOutOfSpace(error) || /No space left|quota exceeded/i.test(messageOf(error))

export const noSpaceError = (path: string): BcastdError =>
  new BcastdError('no-space', `no space on the disk of ${path}: free at least 4 MiB there`)

/**
 * A write that meets a full disk leaves LevelDB's log torn. LevelDB goes on appending to it, and at the next start
 * silently drops what follows the tear. So after a failed write, `db` moves to a new log before it confirms another.
 */
export function guardWrites(db: Database): void {
  const plain = Object.getPrototypeOf(db) as Implementation
  let failures = 0
  let mended = 0

  const attempt = (write: keyof Implementation, args: unknown[]) =>
    plain[write].apply(db, args).catch(async (error: unknown) => {
      failures++
      throw await explain(error, db.location)
    })

  const mend = async () => {
    const seen = failures
    if (await isFull(db.location)) throw noSpaceError(db.location)
    // Compacting any range first flushes all that was written to a table, and starts a new log.
    await db.compactRange('', '')
    // Only a write shows whether that has worked.
    await attempt('_del', ['unused', {}])
    mended = Math.max(mended, seen)
  }

  for (const write of WRITES) {
    const guarded = async (...args: unknown[]) => {
      await attempt(write, args)
      if (failures > mended) await mend()
    }
    Object.assign(db, { [write]: guarded })
  }
}

async function isFull(path: string): Promise<boolean> {
  const { bavail, bsize } = await statfs(path)
  return bavail * bsize < FLUSH_ROOM
}

/** Once a sync, a flush or a compaction has failed, LevelDB gives that same error for every write until it is reopened. */
async function explain(cause: unknown, path: string): Promise<BcastdError> {
  if (metFullDisk(cause) && (await isFull(path))) return noSpaceError(path)
  const message = `cannot write to the database (${messageOf(cause)}): once that cause is gone, restart the daemon`
  return new BcastdError(metFullDisk(cause) ? 'no-space' : 'failed', message, { cause })
}
