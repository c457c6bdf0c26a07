import { chmod, mkdir, readFile, rename, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { ClassicLevel } from 'classic-level'
import type { Database } from '../content/database.ts'
import { BcastdError, errnoOf, messageOf } from '../content/errors.ts'
import type { Settings } from '../settings/settings.ts'
import { isListening } from './listen.ts'
import { guardAgainstTornLog } from './torn-log.ts'

/** Raised when a version writes something into the home that earlier versions would misread. */
const FORMAT = 1

/** Makes the home ready and opens its database, whose lock is the lock on the home. */
export async function openHome({ home, socket }: Settings): Promise<Database> {
  const formatFile = join(home, 'format')
  const taken = new BcastdError(
    'refused',
    `a daemon already runs in ${home}: stop it with "bcastd stop", or give this one another --home`,
  )
  try {
    const format = await readFormat(formatFile)
    if (format !== undefined && format > FORMAT) {
      const versions = `is in format ${format}, and this version reads only ${FORMAT}`
      throw new BcastdError('refused', `the home ${home} ${versions}: upgrade bcastd, or use another --home`)
    }
    // A failed attempt on the lock from within the process that holds it would release it, so look first.
    if (await isListening(socket.control)) throw taken
    await mkdir(home, { recursive: true, mode: 0o700 })
    await chmod(home, 0o700)
    if (format === undefined) await writeFormat(formatFile)
    const db: Database = new ClassicLevel(join(home, 'db'), { valueEncoding: 'view' })
    guardAgainstTornLog(db)
    await db.open()
    return db
  } catch (error) {
    if (error instanceof BcastdError) throw error
    const cause = (error as Error).cause ?? error
    if (errnoOf(cause) === 'LEVEL_LOCKED') throw taken
    const advice = 'it must be a directory that this user owns and can write'
    throw new BcastdError('path', `cannot use the home ${home} (${messageOf(cause)}): ${advice}`, { cause })
  }
}

async function readFormat(file: string): Promise<number | undefined> {
  const text = await readFile(file, 'utf8').catch((error: unknown) => {
    if (errnoOf(error) !== 'ENOENT') throw error
  })
  if (text === undefined) return undefined
  if (/^\d+$/.test(text.trim())) return Number(text)
  throw new BcastdError('refused', `${file} does not hold a format that this version knows: use another --home`)
}

async function writeFormat(file: string): Promise<void> {
  const draft = `${file}.${process.pid}`
  await writeFile(draft, `${FORMAT}\n`, { flush: true })
  await rename(draft, file)
}
