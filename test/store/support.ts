import { join } from 'node:path'
import { ClassicLevel } from 'classic-level'
import { pino } from 'pino'
import { RangeSet } from '../../src/base/range-set.ts'
import { Threads } from '../../src/blocks/threads.ts'
import { BLOCK_SIZE } from '../../src/content/limits.ts'
import { Store } from '../../src/store/store.ts'

export const PIECE_SIZE = 2 * BLOCK_SIZE

/** What a store needs of a daemon. */
export const NO_DAEMON = {
  threads: new Threads({ threads: 1, cacheSize: 0, uploadLimit: Infinity }),
  signedNames: () => [],
  restoreNames: async () => {},
}

/** A store and its database in `home`, without a daemon. */
export async function openStore(home: string, { heldElsewhere = async (_digest: string) => true, ...options } = {}) {
  const db = new ClassicLevel<string, Uint8Array>(join(home, 'db'), { valueEncoding: 'view' })
  await db.open()
  const defaults = {
    home,
    owner: home,
    isRunningIn: async () => false,
    dir: join(home, 'store'),
    maxSize: Infinity,
  }
  const store = await Store.open(
    { db, log: pino({ level: 'silent' }), heldElsewhere, ...NO_DAEMON },
    { ...defaults, ...options },
  ).catch(async (error) => {
    await db.close()
    throw error
  })
  return Object.assign(store, {
    async [Symbol.asyncDispose]() {
      await store.close()
      await db.close()
    },
  })
}

export async function ingest(store: Store, bytes: Buffer, name = 'sample.bin') {
  async function* inOddChunks() {
    for (let at = 0; at < bytes.length; at += 50_001) yield bytes.subarray(at, at + 50_001)
  }
  return store.intake.ingest(inOddChunks(), {
    kind: 'file',
    name,
    encoding: '',
    pieceSize: PIECE_SIZE,
    size: bytes.length,
  })
}

/** Hands one block from a volume to another, as a transfer would. */
export async function pass(from, to, block: number) {
  const piece = from.layout.pieceOf(block)
  to.learnHashes(piece, from.hashesOf(piece))
  await to.copyFrom([{ from: from.tree, blocks: RangeSet.of(block, block + 1), shift: 0 }])
}

/** Gives `to` the manifest of a broadcast that `from` holds, and returns both content volumes. */
export async function beginCopy(from: Store, to: Store, stored) {
  const [original, copy] = [from, to].map((store) => store.copies.lease(stored).copy)
  copy.folder.make()
  await pass(original.manifestVolume, copy.manifestVolume, 0)
  await copy.content()!.files.directories.tidy()
  return { copy, source: original.contentVolume!, volume: copy.contentVolume! }
}

export const rootOf = ({ tree }): string => tree.folder.absolute(tree.root)
