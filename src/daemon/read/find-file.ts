import { BcastdError } from '../../base/errors.ts'
import { entryAt } from '../../content/entries.ts'
import type { Entry, FileEntry, Manifest } from '../../content/manifest.ts'
import { parentOf, type RawPath, rawToText } from '../../content/raw-path.ts'

/** As many links as Linux follows in one path. */
const MAX_LINK_HOPS = 40

/** The file that a path leads to, through any links. A lone file answers to the empty path and to its own name. */
export function findFile({ entries, name }: Manifest, path: RawPath): FileEntry {
  const found = entries[0]?.type === 'file' && path === name ? entries[0] : walk(entries, path)
  if (found?.type === 'file') return found
  const shown = JSON.stringify(rawToText(path || name))
  const problem = found ? `${shown} is a directory, so name a file in it` : `the broadcast has no file ${shown}`
  throw new BcastdError('path', `${problem}: "bcastd info" lists the files`)
}

function walk(entries: Entry[], path: RawPath): Entry | undefined {
  const ahead = path.split('/').reverse()
  let here = entries[0]
  let hops = 0
  for (let name = ahead.pop(); here && name !== undefined; name = ahead.pop()) {
    if (name === '' || name === '.') continue
    const below = here.path === '' ? name : `${here.path}/${name}`
    const next = entryAt(entries, name === '..' ? parentOf(here.path) : below)
    if (next?.type !== 'link') here = next
    else if (++hops > MAX_LINK_HOPS) return undefined
    else ahead.push(...next.target.split('/').reverse())
  }
  return here
}
