import { renameSync, rmdirSync, unlinkSync } from 'node:fs'
import { Breather } from '../../content/breather.ts'
import type { Entry } from '../../content/manifest.ts'
import { fsPath, parentOf, type RawPath } from '../../content/raw-path.ts'
import { below } from '../disk.ts'
import { whatIsAt } from './target.ts'

/**
 * Moves a finished output to its place: by one rename, or by one for each entry of the directories that exist already.
 * A rename replaces a link rather than following it. It takes no signal, since stopping would leave half an output.
 */
export async function moveIn(entries: Entry[], merged: Set<RawPath>, from: RawPath, to: RawPath): Promise<void> {
  const breather = new Breather()
  for (const { path, type } of entries) {
    if (merged.has(path) || (path !== '' && !merged.has(parentOf(path)))) continue
    const found = whatIsAt(below(to, path))
    if (found?.isDirectory()) rmdirSync(fsPath(to, path))
    else if (found && type === 'directory') unlinkSync(fsPath(to, path))
    renameSync(fsPath(from, path), fsPath(to, path))
    await breather.step()
  }
}
