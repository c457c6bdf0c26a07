import { BcastdError } from '../../base/errors.ts'
import { isFile } from '../../content/manifest.ts'
import type { Connection } from '../connection.ts'
import type { FetchOptions } from '../options.ts'
import { preview } from './selection.ts'
import { StoreReader } from './store-reader.ts'

export async function* read(connection: Connection, ref: string, options: FetchOptions): AsyncGenerator<Uint8Array> {
  await using previewed = await preview(connection, ref, options)
  const { broadcast, selection } = previewed
  const count = selection.entries.filter(isFile).length
  if (broadcast.kind === 'directory' && !(options.only?.length && count === 1)) {
    const found = options.only?.length ? `, and the patterns match ${count} files` : ''
    throw new BcastdError('usage', `${broadcast.name} is a directory${found}: pick one file to stream with --only`)
  }
  yield* new StoreReader(connection, broadcast.ref, selection, options).chunks()
}
