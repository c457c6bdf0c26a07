import { symlinkSync } from 'node:fs'
import { basename } from 'node:path'
import type { CopyFolder } from '../blocks/copy-folder.ts'
import { sha256 } from '../content/hash.ts'
import { pathFields, type RawPath, rawToBytes, rawToText } from '../content/raw-path.ts'

const ALIASES = 'aliases'

/**
 * How to tell others of a tree's root. JSON, variables and JavaScript's own paths are text, so a name that is not UTF-8
 * also gets a link with a name that is.
 */
export function textPath(folder: CopyFolder, root: RawPath): { path: string; pathBytes?: string } {
  const fields = pathFields(folder.absolute(root))
  if (!fields.pathBytes) return fields
  const directory = `${ALIASES}/${sha256(rawToBytes(root)).slice(0, 16)}`
  const alias = `${directory}/${basename(root).replace(/[\x80-\xff]/g, '_')}`
  for (const path of [ALIASES, directory]) folder.makeDirectory(path)
  if (!folder.lstat(alias)) folder.change(alias, (at) => symlinkSync(rawToBytes(`../../${root}`), at))
  return { ...fields, path: rawToText(folder.absolute(alias)) }
}
