import { existsSync } from 'node:fs'
import { dirname } from 'node:path'
import type { Database } from '../base/database.ts'
import { diskRoom } from '../base/disk-room.ts'
import { BcastdError, isOutOfSpace, messageOf } from '../base/errors.ts'
import type { Footprint } from '../base/footprint.ts'
import { MIB } from '../content/limits.ts'

/** LevelDB's write buffer, and the few files that it makes to start a new log. */
const FLUSH_ROOM: Footprint = { bytes: 4 * MIB, inodes: 10 }
/** What abstract-level has its implementations provide. Every write, a sublevel's too, comes down to one of these. */
const WRITES = ['_put', '_del', '_batch'] as const
type Implementation = Record<(typeof WRITES)[number], (...args: unknown[]) => Promise<void>>

/** LevelDB gives the system's reason only in words. */
export const metFullDisk = (error: unknown): boolean =>
  isOutOfSpace(error) || /No space left|quota exceeded/i.test(messageOf(error))

export function noSpaceError(path: string): BcastdError {
  const problem = scarceIn(path) === 'inodes' ? 'no inodes' : 'no space'
  const cure = problem === 'no inodes' ? `delete at least ${FLUSH_ROOM.inodes} files` : 'free at least 4 MiB'
  return new BcastdError('no-space', `${problem} on the disk of ${path}: ${cure} there`)
}

/**
 * A write that meets a full disk leaves LevelDB's log torn. LevelDB goes on appending to it, and at the next start
 * silently drops what follows the tear. So after a failed write, `db` moves to a new log before it confirms another.
 */
export function guardWrites(db: Database): void {
  const plain = Object.getPrototypeOf(db) as Implementation
  let failures = 0
  let mended = 0

  const attempt = (write: keyof Implementation, args: unknown[]) =>
    plain[write].apply(db, args).catch((error: unknown) => {
      failures++
      throw explain(error, db.location)
    })

  const mend = async () => {
    const seen = failures
    if (scarceIn(db.location)) throw noSpaceError(db.location)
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

/** What the disk lacks. For a home that could not be made, that is the disk of a directory above it. */
function scarceIn(path: string): keyof Footprint | undefined {
  if (!existsSync(path)) return scarceIn(dirname(path))
  const { free } = diskRoom(path)
  return (['bytes', 'inodes'] as const).find((of) => free[of] < FLUSH_ROOM[of])
}

/** Once a sync, a flush or a compaction has failed, LevelDB gives that same error for every write until it is reopened. */
function explain(cause: unknown, path: string): BcastdError {
  if (metFullDisk(cause) && scarceIn(path)) return noSpaceError(path)
  const message = `cannot write to the database (${messageOf(cause)}): once that cause is gone, restart the daemon`
  return new BcastdError(metFullDisk(cause) ? 'no-space' : 'failed', message, { cause })
}
