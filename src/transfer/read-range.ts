import { once } from 'node:events'
import { BcastdError } from '../base/errors.ts'
import { RangeSet } from '../base/range-set.ts'
import { Scope } from '../base/scope.ts'
import { READ_BLOCKS } from '../blocks/runs.ts'
import { blocksIn } from '../content/hash.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import type { Volume } from '../store/volume.ts'
import type { Fetch } from './fetch.ts'

export interface ReadDeps {
  volume: Volume
  begin(blocks: RangeSet, rehash: boolean, signal: AbortSignal): { fetch: Fetch; running: Promise<void> }
}

interface ReadOptions {
  /** Addresses in the layout. */
  from: number
  to: number
  signals: AbortSignal[]
}

/**
 * A reader keeps its buffer for as long as its client takes. So only this many have one for a run of blocks, and the
 * others go a block at a time until one is free: nobody waits for a reader that has stalled.
 */
const MAX_RUN_BUFFERS = 32
let runBuffers = 0

/**
 * Bytes in order, as soon as each is here. They are hashed as they are read and not beforehand, since a reader may be
 * hours behind its fetch. On meeting damage, it checks and fetches the rest afresh. Each chunk is valid only
 * until the next is asked for.
 */
export async function* readRange(deps: ReadDeps, options: ReadOptions): AsyncIterable<Uint8Array> {
  let { from } = options
  for (let pass = 0; from < options.to; pass++) {
    const began = from
    for await (const chunk of readUntilDamage(deps, { ...options, from }, pass > 0)) {
      from += chunk.length
      yield chunk
    }
    if (pass > 0 && from === began)
      throw new BcastdError('failed', 'the store does not give back what was written to it: check its disk')
  }
}

async function* readUntilDamage(
  deps: ReadDeps,
  { from, to, signals }: ReadOptions,
  rehash: boolean,
): AsyncIterable<Uint8Array> {
  const blocks = RangeSet.of(Math.floor(from / BLOCK_SIZE), blocksIn(to))
  let buffer = Buffer.allocUnsafe(BLOCK_SIZE)
  using scope = new Scope(signals)
  scope.defer(() => scope.abort())
  const { fetch, running } = deps.begin(blocks, rehash, scope.signal)
  running.catch((error: unknown) => scope.abort(error))

  for (let block = blocks.next(); block < blocks.end;) {
    while (!fetch.ready.has(block) && !fetch.done)
      await once(fetch, 'advance', { signal: scope.signal }).catch(() => scope.signal.throwIfAborted())
    if (buffer.length === BLOCK_SIZE && blocks.end - block > 1 && runBuffers < MAX_RUN_BUFFERS) {
      buffer = Buffer.allocUnsafe(Math.min(blocks.end - block, READ_BLOCKS) * BLOCK_SIZE)
      runBuffers++
      scope.defer(() => runBuffers--)
    }
    const next = Math.min(fetch.ready.nextAbsent(block), block + buffer.length / BLOCK_SIZE)
    const bytes = next > block && (await readRun(deps.volume, block, next, buffer))
    scope.signal.throwIfAborted()
    if (!bytes) return
    yield bytes.subarray(Math.max(0, from - block * BLOCK_SIZE), to - block * BLOCK_SIZE)
    block = next
  }
}

/** Undefined if any of it is damaged. */
async function readRun(volume: Volume, start: number, end: number, into: Buffer): Promise<Buffer | undefined> {
  const bytes = into.subarray(0, volume.layout.sizeOfBlocks([[start, end]]))
  const blocks = Array.from({ length: end - start }, (_, offset) =>
    bytes.subarray(offset * BLOCK_SIZE, (offset + 1) * BLOCK_SIZE),
  )
  return (await volume.read(start, blocks)) ? bytes : undefined
}
