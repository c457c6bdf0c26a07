import type { RawPath } from '../../content/raw-path.ts'
import { resolveRef } from '../calls.ts'
import type { Connection } from '../connection.ts'
import { pathError } from '../disk.ts'

/** The likeliest reason for a stored file to fail its reader is that it has just been destroyed, so that is asked first. */
export async function throwStoreFailure(
  connection: Connection,
  { ref, path }: { ref: string; path: RawPath },
  error: unknown,
): Promise<never> {
  await resolveRef(connection, ref, {})
  throw pathError(error, 'read the store at', path)
}
