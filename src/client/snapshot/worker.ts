// A thread that copies and hashes runs. It is bundled by itself, as dist/snapshot-worker.js.
import { workerData } from 'node:worker_threads'
import { TimeSlice } from '../../base/time-slice.ts'
import { serveCalls } from '../../base/workers.ts'
import { type Destination, type CopyRun, RunCopier } from './copy-run.ts'

const copier = new RunCopier(workerData as Destination, new TimeSlice())
let last: Promise<unknown> = Promise.resolve()

const served = {
  /** One at a time, since the copier has one buffer. */
  async copy(run: CopyRun): Promise<Uint8Array> {
    const copied = last.then(() => copier.copy(run))
    last = copied
    // A copy, or the whole pool that the buffer came from would be posted with it.
    return new Uint8Array(await copied)
  },
}

export type SnapshotWorker = typeof served
serveCalls(served)
