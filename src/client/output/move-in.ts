import { chmodSync, linkSync, mkdirSync, renameSync, rmdirSync } from 'node:fs'
import { BcastdError, isOutOfSpace, messageOf } from '../../base/errors.ts'
import { TimeSlice } from '../../base/time-slice.ts'
import type { Entry } from '../../content/manifest.ts'
import { fsPath, parentOf, type RawPath, rawToBytes } from '../../content/raw-path.ts'
import { attempt, below, pathError, shown } from '../disk.ts'
import { whatIsAt } from './target.ts'

interface Places {
  from: RawPath
  to: RawPath
  /** A directory that keeps what is replaced, until all of it has been. */
  aside: RawPath
}

type Undo = () => void

/**
 * Moves a finished output to its place: by one rename, or by one for each entry of the directories that exist already.
 * If one fails, the others are taken back. It takes no signal, since stopping would leave half an output.
 */
export function moveIntoPlace(entries: Entry[], merged: Set<RawPath>, places: Places): Promise<void> {
  const moved = entries.filter(({ path }) => !merged.has(path) && (path === '' || merged.has(parentOf(path))))
  return runToEnd(moveAll(moved, places))
}

function* moveAll(entries: Entry[], places: Places): Generator<void> {
  const undos: Undo[] = []
  for (const entry of entries) {
    try {
      move(entry, places, { undos, isLast: entry === entries.at(-1) })
    } catch (error) {
      const failure = pathError(error, 'replace', below(places.to, entry.path))
      if (yield* undoAll(undos)) throw isOutOfSpace(error) ? error : failure
      const state = `${shown(places.to)} is partly replaced: run this again once that is put right`
      throw new BcastdError('path', `${messageOf(failure)}; ${state}`, { cause: error })
    }
    yield
  }
}

/** A rename replaces a link rather than following it. */
function move({ path, type }: Entry, places: Places, { undos, isLast }: { undos: Undo[]; isLast: boolean }): void {
  const place = below(places.to, path)
  const [from, to] = [fsPath(places.from, path), rawToBytes(place)]
  const found = whatIsAt(place)
  const inOneStep = found && !found.isDirectory() && type !== 'directory'
  if (found?.isDirectory()) {
    // This fails if something has been put into it meanwhile.
    rmdirSync(to)
    undos.push(() => {
      mkdirSync(to)
      chmodSync(to, found.mode)
    })
  } else if (found && !(inOneStep && isLast)) {
    const kept = fsPath(places.aside, `old-${undos.length}`)
    // With a second name, the file is never missing for those who read it.
    if (!(inOneStep && succeeds(() => linkSync(to, kept)))) renameSync(to, kept)
    undos.push(() => renameSync(kept, to))
  }
  renameSync(from, to)
  if (inOneStep) return
  const ino = whatIsAt(place)?.ino
  undos.push(() => {
    // Another get may have put its own there since.
    if (whatIsAt(place)?.ino === ino) renameSync(to, from)
  })
}

/** Whether all of them worked. */
function* undoAll(undos: Undo[]): Generator<void, boolean> {
  let undone = true
  for (const undo of undos.toReversed()) {
    if (!succeeds(undo)) undone = false
    yield
  }
  return undone
}

function succeeds(step: () => void): boolean {
  try {
    step()
    return true
  } catch {
    return false
  }
}

const unfinished = new Set<Generator<void>>()

function finishAll(): void {
  for (const steps of unfinished) attempt(() => [...steps])
}

/** Shares the event loop, but if the process exits meanwhile, as on a second Ctrl-C, the rest is done at once. */
async function runToEnd(steps: Generator<void>): Promise<void> {
  const timeSlice = new TimeSlice()
  if (unfinished.size === 0) process.on('exit', finishAll)
  unfinished.add(steps)
  try {
    for (const _ of steps) await timeSlice.step()
  } finally {
    unfinished.delete(steps)
    if (unfinished.size === 0) process.off('exit', finishAll)
  }
}
