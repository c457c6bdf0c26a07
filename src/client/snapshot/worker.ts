// A thread that copies and hashes runs. It is bundled by itself, as dist/snapshot-worker.js.
import { on } from 'node:events'
import { parentPort, workerData } from 'node:worker_threads'
import { BcastdError, messageOf } from '../../base/errors.ts'
import { TimeSlice } from '../../base/time-slice.ts'
import { type Destination, type CopyRun, RunCopier } from './copy-run.ts'
import type { Reply } from './worker-copier.ts'

const port = parentPort!
const copier = new RunCopier(workerData as Destination, new TimeSlice())

async function replyTo(run: CopyRun): Promise<Reply> {
  try {
    // A copy, or the whole pool that the buffer came from would be posted with it.
    return { hashes: new Uint8Array(await copier.copy(run)) }
  } catch (error) {
    const { code, errno } = error as NodeJS.ErrnoException
    return { failure: { explained: error instanceof BcastdError, message: messageOf(error), code, errno } }
  }
}

for await (const [run] of on(port, 'message')) port.postMessage(await replyTo(run as CopyRun))
