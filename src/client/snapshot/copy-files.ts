import { usableCores } from '../../base/cores.ts'
import { TimeSlice } from '../../base/time-slice.ts'
import { Flusher } from '../../content/flusher.ts'
import type { Layout } from '../../content/layout.ts'
import { MIB } from '../../content/limits.ts'
import { fsPath } from '../../content/raw-path.ts'
import { type Destination, type CopyRun, COPY_BLOCKS, RunCopier } from './copy-run.ts'
import type { SnapshotWorker } from './worker.ts'

/** Below both of these, starting threads takes longer than they save. */
const THREADED_SIZE = 64 * MIB
const THREADED_FILES = 4000
/** More would only wait for the disk. */
const MAX_THREADS = 4
/** A thread is sent its own copy of a run's entries, and a run of tiny files could have a million. */
const RUN_FILES = 1000

interface Options {
  signal?: AbortSignal
  onCopied: (run: CopyRun, hashes: Uint8Array) => void
}

/** Copies and hashes every byte of a layout whose files are `SourceFile`s. */
export async function copyFiles(
  layout: Layout,
  destination: Destination,
  { signal, onCopied }: Options,
): Promise<void> {
  const runs = runsOf(layout)
  const flusher = new Flusher()
  // Leaving this loop by an error ends the generator, and with it the loops of the other copiers.
  const drain = async (copy: RunCopier['copy']) => {
    for (const run of runs) {
      onCopied(run, await copy(run))
      if (run.parts.length === 1) flusher.wrote(fsPath(destination.root, run.parts[0]!.entry.path), run.size)
      signal?.throwIfAborted()
    }
  }

  if (layout.size < THREADED_SIZE && layout.files.length < THREADED_FILES) {
    const copier = new RunCopier(destination, new TimeSlice(signal))
    await drain((run) => copier.copy(run))
  } else {
    const { Remote } = await import('../../base/workers.ts')
    const count = Math.min(usableCores(), MAX_THREADS)
    const threads = Array.from({ length: count }, () => new Remote<SnapshotWorker>('#snapshot-worker', destination))
    try {
      // Two runs each, so that a thread has the next one at hand.
      await Promise.all([...threads, ...threads].map((thread) => drain((run) => thread.call('copy', run))))
    } finally {
      await Promise.all(threads.map((thread) => thread.stop()))
    }
  }
  await flusher.finish()
}

function* runsOf(layout: Layout): Generator<CopyRun> {
  for (const [start, end] of layout.runs(layout.allBlocks, COPY_BLOCKS)) yield* splitIfCrowded(layout, start, end)
}

function* splitIfCrowded(layout: Layout, start: number, end: number): Generator<CopyRun> {
  const [first, last] = layout.filesOfBlocks(start, end)
  if (last - first > RUN_FILES && end - start > 1) {
    const middle = Math.floor((start + end) / 2)
    yield* splitIfCrowded(layout, start, middle)
    yield* splitIfCrowded(layout, middle, end)
  } else {
    const parts = [...layout.extents(start, end)] as CopyRun['parts']
    yield { firstBlock: start, size: layout.sizeOfBlocks([[start, end]]), parts }
  }
}
