import picomatch from 'picomatch'
import { BcastdError } from './errors.ts'
import type { Entry, Manifest } from './manifest.ts'
import { parentOf, type RawPath, rawToText } from './raw-path.ts'

/**
 * The entries that `--only` patterns pick, with the directories above them. A pattern without a slash matches a name
 * at any depth, and a directory that matches brings all that is in it. No patterns pick everything.
 */
export async function selectEntries(
  { entries, name }: Manifest,
  patterns: readonly string[] = [],
  signal?: AbortSignal,
): Promise<Entry[]> {
  signal?.throwIfAborted()
  if (patterns.length === 0) return entries
  const matches = picomatch(patterns.map(anchor), { dot: true })
  const picked = new Set<RawPath>()
  for (const { path, type } of entries) {
    const matched = path === '' ? type === 'file' && matches(rawToText(name)) : matches(rawToText(path))
    if (matched || picked.has(parentOf(path))) picked.add(path)
  }
  if (picked.size === 0) {
    throw new BcastdError('usage', `no file matches ${patterns.join(' or ')}: "bcastd info" lists the files`)
  }
  addLinkTargets(entries, picked)
  for (const path of picked) picked.add(parentOf(path))
  return entries.filter(({ path }) => picked.has(path))
}

function anchor(pattern: string): string {
  const trimmed = pattern.replace(/\/+$/, '')
  if (trimmed === '') throw new BcastdError('usage', 'a pattern to select files by cannot be empty')
  return trimmed.includes('/') ? trimmed.replace(/^\.?\//, '') : `**/${trimmed}`
}

/** A picked link would dangle without what it leads through and to. */
function addLinkTargets(entries: Entry[], picked: Set<RawPath>): void {
  const targets = new Map(entries.flatMap((entry) => (entry.type === 'link' ? [[entry.path, entry.target]] : [])))
  const ends = new Set<RawPath>()
  const follow = (from: RawPath, target: RawPath): RawPath =>
    target.split('/').reduce((here, name) => {
      if (name === '' || name === '.') return here
      if (name === '..') return parentOf(here)
      const path = here === '' ? name : `${here}/${name}`
      picked.add(path)
      const next = targets.get(path)
      return next === undefined ? path : follow(here, next)
    }, from)

  for (let before = -1; before !== picked.size;) {
    before = picked.size
    for (const [link, target] of targets) if (picked.has(link)) ends.add(follow(parentOf(link), target))
    for (const { path } of entries) {
      if (!ends.has(parentOf(path))) continue
      ends.add(path)
      picked.add(path)
    }
  }
}
