import { chmod, mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import { ClassicLevel } from 'classic-level'
import type { Database } from '../base/database.ts'
import { BcastdError, errnoOf, messageOf } from '../base/errors.ts'
import { readIfPresent, writePrivateJson } from '../mesh/home-files.ts'
import type { Settings } from '../settings/settings.ts'
import { isListening } from './listen.ts'
import { guardWrites, metFullDisk, noSpaceError } from './write-guard.ts'

/** Raised when a version writes something into the home that earlier versions would misread. */
const FORMAT = 2

/** Makes the home ready and opens its database, whose lock is the lock on the home. */
export async function openHome({ home, socket }: Settings): Promise<Database> {
  const formatFile = join(home, 'format')
  let db: Database | undefined
  try {
    const format = await readIfPresent(formatFile)
    if (format !== undefined) checkFormat(format, home)
    // A failed attempt on the lock from within the process that holds it would release it, so look first.
    if (await isListening(socket.control)) throw takenError(home)
    await mkdir(home, { recursive: true, mode: 0o700 })
    await chmod(home, 0o700)
    db = new ClassicLevel(join(home, 'db'), { valueEncoding: 'view' })
    guardWrites(db)
    await db.open()
    if (Number(format) !== FORMAT) await writePrivateJson(formatFile, FORMAT)
    return db
  } catch (error) {
    await db?.close()
    throw error instanceof BcastdError ? error : explain((error as Error).cause ?? error, home)
  }
}

function checkFormat(text: string, home: string): void {
  if (!/^\d+$/.test(text.trim())) {
    const problem = `${join(home, 'format')} does not hold a format that this version knows`
    throw new BcastdError('refused', `${problem}: use another --home`)
  }
  if (Number(text) > FORMAT) {
    const versions = `is in format ${Number(text)}, and this version reads up to ${FORMAT}`
    throw new BcastdError('refused', `the home ${home} ${versions}: upgrade bcastd, or use another --home`)
  }
}

const takenError = (home: string): BcastdError =>
  new BcastdError(
    'refused',
    `a daemon already runs in ${home}: stop it with "bcastd stop", or give this one another --home`,
  )

function explain(cause: unknown, home: string): BcastdError {
  if (errnoOf(cause) === 'LEVEL_LOCKED') return takenError(home)
  if (metFullDisk(cause)) return noSpaceError(home)
  const advice =
    errnoOf(cause) === 'LEVEL_CORRUPTION'
      ? 'its database is damaged, so restore its db directory from a backup, or move that away: the store is then taken back in'
      : 'it must be a directory that this user owns and can write'
  return new BcastdError('path', `cannot use the home ${home} (${messageOf(cause)}): ${advice}`, { cause })
}
