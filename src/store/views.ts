import fs from 'node:fs'
import { Breather } from '../content/breather.ts'
import { DISK_BLOCK, type Footprint } from '../content/footprint.ts'
import { sha256 } from '../content/hash.ts'
import type { Entry } from '../content/manifest.ts'
import { type RawPath, rawToBytes } from '../content/raw-path.ts'
import { under, VIEWS } from './copy-folder.ts'
import type { Content, Copy } from './copy.ts'
import { Directories } from './directories.ts'
import type { Space } from './space.ts'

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

  const breather = new Breather()
  const directories = new Directories({ ...tree, root, entries, isCopy: false })
  await directories.tidy()
  for (const entry of entries) {
    if (entry.type === 'directory') continue
    const [original, link] = [under(tree.root, entry.path), under(root, entry.path)]
    const [before, linked] = [folder.lstat(original), folder.lstat(link)]
    if (linked?.ino !== before?.ino) {
      const carry = tree.stamps.carry(entry, before)
      if (linked) folder.change(link, fs.unlinkSync)
      folder.move(original, link, fs.linkSync)
      carry(folder.lstat(original)!)
    }
    await breather.step()
  }
  await directories.protect()
  return root
}

/** On tmpfs, even a hard link takes an inode. */
function footprintOfView(entries: Entry[]): Footprint {
  const directories = entries.filter(({ type }) => type === 'directory').length
  return { bytes: (directories + 1) * DISK_BLOCK, inodes: entries.length + 1 }
}
