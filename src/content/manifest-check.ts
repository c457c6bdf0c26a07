import { BcastdError } from '../base/errors.ts'
import { countPieces } from './layout.ts'
import { BLOCK_SIZE, HASH_SIZE, MAX_BROADCAST_SIZE, MAX_ENTRIES, MAX_PATH_BYTES, MAX_PIECE_SIZE } from './limits.ts'
import { type Entry, type Manifest, sizeOf } from './manifest.ts'
import { isPlainName, parentOf, type RawPath, rawToText } from './raw-path.ts'

/** As many links as Linux follows in one path. */
const MAX_LINK_HOPS = 40

/** Throws unless the manifest is consistent, within the limits, and cannot reach outside its root. */
export function checkManifest({ kind, name, pieceSize, entries, pieceIds }: Manifest): void {
  if (!isPlainName(name)) reject(`the name ${quote(name)} is not a plain file name`)
  if (!isPieceSize(pieceSize)) reject(`${pieceSize} is not a piece size`)
  const [root] = entries
  if (root?.path !== '' || root.type !== (kind === 'directory' ? 'directory' : 'file')) reject('it has no root')

  checkLimits({ entries: entries.length - 1, size: entries.reduce((sum, entry) => sum + sizeOf(entry), 0) })
  checkPaths(entries)
  const [escaping] = escapingLinks(entries)
  if (escaping !== undefined) reject(`the link ${quote(escaping)} leads out of the tree`)
  if (pieceIds.length !== countPieces(entries, pieceSize) * HASH_SIZE) reject('its pieces do not match its files')
}

const isPieceSize = (size: number): boolean => size > 0 && size <= MAX_PIECE_SIZE && size % BLOCK_SIZE === 0

export function checkLimits({ entries, size }: { entries: number; size: number }): void {
  if (entries > MAX_ENTRIES) {
    throw new BcastdError(
      'refused',
      'a broadcast holds at most 1,000,000 files, directories and links: publish in parts',
    )
  }
  if (size > MAX_BROADCAST_SIZE) throw new BcastdError('refused', 'a broadcast holds at most 4 TiB: publish in parts')
}

/** The links that are absolute, loop, or climb above the root at any step, also by way of other links. */
export function escapingLinks(entries: Entry[]): RawPath[] {
  const targets = new Map(entries.filter((entry) => entry.type === 'link').map(({ path, target }) => [path, target]))
  return [...targets.keys()].filter((link) => !staysInside(link, targets))
}

function staysInside(link: RawPath, targets: Map<RawPath, RawPath>): boolean {
  const ahead = link.split('/').reverse()
  const here: RawPath[] = []
  let hops = 0
  for (let name = ahead.pop(); name !== undefined; name = ahead.pop()) {
    if (name === '' || name === '.') continue
    if (name === '..') {
      if (here.pop() === undefined) return false
      continue
    }
    const target = targets.get([...here, name].join('/'))
    if (target === undefined) here.push(name)
    else if (target.startsWith('/') || ++hops > MAX_LINK_HOPS) return false
    else ahead.push(...target.split('/').reverse())
  }
  return true
}

/** Each entry must lie directly in a listed directory, which rules out `..`, absolute paths and paths through links. */
function checkPaths(entries: Entry[]): void {
  const directories = new Set<RawPath>()
  let previous: RawPath | undefined
  for (const entry of entries) {
    const { path } = entry
    if (previous !== undefined) {
      if (path <= previous) reject(`the path ${quote(path)} is repeated or out of order`)
      if (path.length > MAX_PATH_BYTES) reject(`the path ${quote(path)} is longer than ${MAX_PATH_BYTES} bytes`)
      const plain = !path.startsWith('/') && isPlainName(path.slice(path.lastIndexOf('/') + 1))
      if (!plain || !directories.has(parentOf(path))) reject(`the path ${quote(path)} is not inside the tree`)
    }
    if (entry.type === 'directory') directories.add(path)
    if (entry.type === 'link' && !isLinkTarget(entry.target)) reject(`the link ${quote(path)} has no usable target`)
    previous = path
  }
}

const isLinkTarget = (target: RawPath): boolean =>
  target !== '' && target.length <= MAX_PATH_BYTES && !target.includes('\0')

const quote = (path: RawPath): string => JSON.stringify(rawToText(path.slice(0, 200)))

function reject(reason: string): never {
  throw new BcastdError('invalid', `the manifest is not valid: ${reason}`)
}
