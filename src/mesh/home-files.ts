import { readFile, rename, writeFile } from 'node:fs/promises'
import { errnoOf } from '../content/errors.ts'

/** The file's text, or undefined if there is no such file. */
export async function readIfPresent(path: string): Promise<string | undefined> {
  try {
    return await readFile(path, 'utf8')
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return undefined
    throw error
  }
}

/** Only the owner can read the file, and a crash leaves either the old one or the new one. */
export async function writePrivateJson(path: string, value: unknown): Promise<void> {
  const draft = `${path}.new`
  await writeFile(draft, `${JSON.stringify(value)}\n`, { mode: 0o600, flush: true })
  await rename(draft, path)
}
