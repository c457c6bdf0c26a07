import fs from 'node:fs'
import { DISK_BLOCK, type Footprint } from '../base/footprint.ts'
import { RangeSet } from '../base/range-set.ts'
import { TimeSlice } from '../base/time-slice.ts'
import { under, VIEWS } from '../blocks/copy-folder.ts'
import { indexOfPath } from '../content/entries.ts'
import { sha256 } from '../content/hash.ts'
import type { Entry, Manifest } from '../content/manifest.ts'
import { type RawPath, rawToBytes } from '../content/raw-path.ts'
import type { Content, Copy } from './copy.ts'
import { Directories, hardLink } from './directories.ts'
import type { Space } from './space.ts'

/** Beside each view: which of the manifest's entries it has, as rising pairs of start and end. */
const SELECTION = '.entries'

/**
 * Makes a tree of hard links to just these entries, and returns its root in the folder. The copy's own tree will not do
 * for a selection: small files share blocks, so it has unfinished neighbours of the chosen ones.
 */
export async function makeView(space: Space, copy: Copy, content: Content, entries: Entry[]): Promise<RawPath> {
  const { folder } = copy
  const { tree, manifest } = content
  const top = `${VIEWS}/${sha256(rawToBytes(entries.map(({ path }) => path).join('\0'))).slice(0, 16)}`
  const root = `${top}/${manifest.name}`
  if (!folder.lstat(top)) {
    const footprint = footprintOfView(entries)
    const release = await space.claim({}, () => footprint)
    if (!folder.lstat(top)) copy.addExtra(footprint)
    release()
    folder.makeDirectory(VIEWS)
  }
  if (!folder.lstat(top + SELECTION)) saveSelection(copy, top, manifest, entries)

  const timeSlice = new TimeSlice()
  const directories = new Directories({ ...tree, root, entries, isCopy: false })
  await directories.tidy()
  for (const entry of entries) {
    if (entry.type === 'directory') continue
    const [original, link] = [under(tree.root, entry.path), under(root, entry.path)]
    const linked = folder.lstat(link)
    if (linked?.ino !== folder.lstat(original)?.ino) {
      // It may be somebody's own version of the file.
      if (linked) directories.setAside(link)
      hardLink(tree, entry, original, link)
    }
    await timeSlice.step()
  }
  await directories.protect()
  return root
}

/** The entries of each view that has been made. */
export function selectionsOf({ folder }: Copy, { entries }: Manifest): Entry[][] {
  return folder.list(VIEWS).flatMap((name) => {
    const text = name.endsWith(SELECTION)
      ? fs.readFileSync(rawToBytes(folder.absolute(`${VIEWS}/${name}`)), 'utf8')
      : ''
    // It is not synced, so a power cut may have left it empty.
    if (!/^\d+(,\d+)*\n$/.test(text)) return []
    return [[...RangeSet.fromEdges(text.split(',').map(Number))].flatMap((range) => entries.slice(...range))]
  })
}

function saveSelection({ folder }: Copy, top: RawPath, manifest: Manifest, entries: Entry[]): void {
  const places = new RangeSet()
  for (const { path } of entries) places.add(indexOfPath(manifest.entries, path))
  folder.change(top + SELECTION, (at) => fs.writeFileSync(at, `${places.edges.join()}\n`, { flag: 'wx' }))
}

/** On tmpfs, even a hard link takes an inode. */
function footprintOfView(entries: Entry[]): Footprint {
  const directories = entries.filter(({ type }) => type === 'directory').length
  return { bytes: (directories + 2) * DISK_BLOCK, inodes: entries.length + 2 }
}
