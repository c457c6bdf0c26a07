import { statfs } from 'node:fs/promises'
import type { ClassicLevel } from 'classic-level'
import { BcastdError, messageOf } from '../content/errors.ts'
import { MIB } from '../content/limits.ts'

/** LevelDB's write buffer. If flushing it fails, LevelDB takes no more writes until it is opened again. */
const FLUSH_ROOM = 4 * MIB
/** What abstract-level has its implementations provide. Every write, a sublevel's too, comes down to one of these. */
const WRITES = ['_put', '_del', '_batch'] as const
type Implementation = Record<(typeof WRITES)[number], (...args: unknown[]) => Promise<void>>

/**
 * A write that meets a full disk leaves LevelDB's log torn. LevelDB goes on appending to it, and at the next start
 * silently drops what follows the tear. So after a failed write, `db` moves to a new log before it confirms another.
 */
export function guardAgainstTornLog(db: ClassicLevel<string, Uint8Array>): void {
  const plain = Object.getPrototypeOf(db) as Implementation
  const noSpace = () => new BcastdError('no-space', `no space on the disk of ${db.location}: free at least 4 MiB there`)
  let failures = 0
  let mended = 0

  const attempt = (write: keyof Implementation, args: unknown[]) =>
    plain[write].apply(db, args).catch((error: unknown) => {
      failures++
      throw /No space left|quota exceeded/i.test(messageOf(error)) ? noSpace() : error
    })

  const mend = async () => {
    const seen = failures
    const { bavail, bsize } = await statfs(db.location)
    if (bavail * bsize < FLUSH_ROOM) throw noSpace()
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
