import { rm } from 'node:fs/promises'
import { LevelDatastore } from 'datastore-level'
import type { Logger } from 'pino'
import { messageOf } from '../../base/errors.ts'

/** It holds only hints, which their holders renew. So one that cannot be opened is begun afresh. */
export async function openDatastore(path: string, log: Logger): Promise<LevelDatastore> {
  const datastore = new LevelDatastore(path)
  try {
    await datastore.open()
  } catch (error) {
    log.warn(`emptied ${path}: ${messageOf(error)}`)
    await rm(path, { recursive: true, force: true })
    await datastore.open()
  }
  return datastore
}
