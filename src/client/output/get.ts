import { dirname } from 'node:path'
import type { Fetched } from '../../api/types.ts'
import { errnoOf, isOutOfSpace } from '../../base/errors.ts'
import { footprintOf } from '../../content/entries.ts'
import { pathFields } from '../../content/raw-path.ts'
import { resolveRef } from '../calls.ts'
import type { Connection } from '../connection.ts'
import { noSpace, pathError } from '../disk.ts'
import type { GetOptions } from '../options.ts'
import { OutputWriter } from './output.ts'
import { preview } from './selection.ts'
import { pour } from './sink.ts'
import { StoreReader } from './store-reader.ts'
import { findTarget, whatIsAt } from './target.ts'

export async function get(connection: Connection, ref: string, options: GetOptions): Promise<Fetched> {
  await using previewed = await preview(connection, ref, options)
  const { broadcast, selection } = previewed
  const target = findTarget(selection.manifest, options.output)
  const reader = new StoreReader(connection, broadcast.ref, selection, options)
  try {
    await (target.sink ? pour(reader, target.path, options) : new OutputWriter(reader, target, options).write())
  } catch (error) {
    if (isOutOfSpace(error)) {
      const directory = target.sink || whatIsAt(target.path)?.isDirectory() ? target.path : dirname(target.path)
      throw noSpace({ directory, needed: footprintOf(selection.entries), free: { bytes: 0, inodes: Infinity } })
    }
    // What is missing may be the stored file that was to be measured.
    if (errnoOf(error) === 'ENOENT') await resolveRef(connection, broadcast.ref, {})
    throw pathError(error, 'write', target.path)
  }
  const tally = reader.result ?? { fetchedBytes: 0, reusedBytes: selection.size, patchBytes: 0, savedBytes: 0 }
  return { ...broadcast, ...pathFields(target.path), ...tally }
}
