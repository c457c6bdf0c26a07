import { BcastdError } from '../base/errors.ts'
import { bisect } from '../base/range-set.ts'
import { TimeSlice } from '../base/time-slice.ts'
import type { Entry, Manifest } from './manifest.ts'
import { Patterns } from './patterns.ts'
import { parentOf, type RawPath } from './raw-path.ts'

/**
 * The entries that `--only` patterns pick, with the directories above them. A directory that matches brings all that is
 * in it, and no patterns pick everything. The daemon runs this for its clients, so every loop shares the event loop.
 */
export async function selectEntries(
  { entries, name }: Manifest,
  only: readonly string[] = [],
  signal?: AbortSignal,
): Promise<Entry[]> {
  signal?.throwIfAborted()
  if (only.length === 0) return entries
  const timeSlice = new TimeSlice(signal)
  const patterns = await Patterns.parse(only, timeSlice)
  const picked = new Set<RawPath>()
  for (const { path, type } of entries) {
    const isFile = type === 'file'
    if (path === '' && !isFile) continue
    if (picked.has(parentOf(path)) || (await patterns.match(path || name, { isFile }))) picked.add(path)
    await timeSlice.step()
  }
  if (picked.size === 0) {
    throw new BcastdError('usage', `no file matches ${only.join(' or ')}: "bcastd info" lists the files`)
  }
  await addLinkTargets(entries, picked, timeSlice)

  // Backwards, so that a directory is met after all that is in it.
  const selected: Entry[] = []
  for (const entry of entries.toReversed()) {
    await timeSlice.step()
    if (!picked.has(entry.path)) continue
    picked.add(parentOf(entry.path))
    selected.push(entry)
  }
  return selected.reverse()
}

/** A picked link would dangle without what it leads through and to. */
async function addLinkTargets(entries: Entry[], picked: Set<RawPath>, timeSlice: TimeSlice): Promise<void> {
  const targets = new Map<RawPath, RawPath>()
  for (const entry of entries) {
    if (entry.type === 'link') targets.set(entry.path, entry.target)
    await timeSlice.step()
  }
  if (targets.size === 0) return

  const follow = (from: RawPath, target: RawPath): RawPath =>
    target.split('/').reduce((here, name) => {
      if (name === '' || name === '.') return here
      if (name === '..') return parentOf(here)
      const path = here === '' ? name : `${here}/${name}`
      picked.add(path)
      const next = targets.get(path)
      return next === undefined ? path : follow(here, next)
    }, from)

  const ends = new Set<RawPath>()
  // A set's loop also visits what is added meanwhile.
  for (const link of picked) {
    await timeSlice.step()
    const target = targets.get(link)
    const end = target === undefined ? undefined : follow(parentOf(link), target)
    if (end === undefined || ends.has(end)) continue
    ends.add(end)
    for (const { path } of entriesBelow(entries, end)) {
      picked.add(path)
      await timeSlice.step()
    }
  }
}

/** They lie together, since entries are sorted by path. */
function* entriesBelow(entries: Entry[], directory: RawPath): Generator<Entry> {
  const prefix = directory === '' ? '' : `${directory}/`
  let index = bisect(entries.length, (place) => entries[place]!.path >= prefix)
  while (entries[index]?.path.startsWith(prefix)) yield entries[index++]!
}
