import { sha256 } from '../content/hash.ts'
import { BLOCK_SIZE, HASH_SIZE } from '../content/limits.ts'
import { readBlocks } from './files.ts'
import { Frame, FrameKind, keyOf } from './frames.ts'
import type { Place, Report, Run } from './jobs.ts'

/** Few enough to stay in the processor's cache between reading and hashing or encrypting. */
export const READ_BLOCKS = 16

export const sizeOfBlock = ({ start, size }: Run, index: number): number =>
  Math.min(BLOCK_SIZE, size - (index - start) * BLOCK_SIZE)

/** Has `use` see each block of a run as it lies at `place`, unchecked, for as long as it returns true. */
export async function readRun(
  run: Run,
  place: Place,
  use: (frame: Frame, isMissing: boolean) => boolean,
): Promise<void> {
  const header = { kind: FrameKind.block, key: keyOf(run.pieceId) }
  for (let start = run.start; start < run.end; start += READ_BLOCKS) {
    const frames = Array.from({ length: Math.min(READ_BLOCKS, run.end - start) }, (_, offset) =>
      Frame.take({ ...header, index: start + offset }, sizeOfBlock(run, start + offset)),
    )
    const payloads = frames.map(({ payload }) => payload)
    const missing = await readBlocks(place, start - run.start, payloads)
    const goOn = frames.every((frame, offset) => use(frame, missing.has(offset)))
    for (const frame of frames) frame.release()
    if (!goOn) return
  }
}

export async function hashRun(run: Run): Promise<Report> {
  const hashes = Buffer.alloc((run.end - run.start) * HASH_SIZE)
  await readRun(run, run.place, ({ index, payload }, isMissing) => {
    if (!isMissing) hashes.write(sha256(payload), (index - run.start) * HASH_SIZE, 'hex')
    return true
  })
  return { type: 'hashes', hashes }
}
