import { join } from 'node:path'
import { ClassicLevel } from 'classic-level'
import { pino } from 'pino'
import { BLOCK_SIZE } from '../../src/content/limits.ts'
import { Store } from '../../src/store/store.ts'

export const PIECE_SIZE = 2 * BLOCK_SIZE

export const NO_CATALOG = { signedNames: () => [], restoreNames: async () => {} }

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
    cacheSize: 4 * BLOCK_SIZE,
  }
  const store = await Store.open(
    { db, log: pino({ level: 'silent' }), heldElsewhere, ...NO_CATALOG },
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
  return store.ingest(inOddChunks(), { kind: 'file', name, encoding: '', pieceSize: PIECE_SIZE, size: bytes.length })
}

/** Hands one block from a volume to another, as a transfer would. */
export async function pass(from, to, block: number) {
  const piece = from.layout.pieceOf(block)
  const [bytes] = from.buffersFor(block, block + 1)
  await from.read(block, [bytes])
  to.learnHashes(piece, from.hashesOf(piece))
  return to.put(block, { bytes })
}

/** Gives `to` the manifest of a broadcast that `from` holds, and returns both content volumes. */
export async function beginCopy(from: Store, to: Store, stored) {
  const [original, copy] = [from, to].map((store) => store.copies.lease(stored).copy)
  copy.folder.make()
  await pass(original.manifestVolume, copy.manifestVolume, 0)
  await copy.manifestVolume.flush()
  await copy.content()!.files.directories.tidy()
  return { copy, source: original.contentVolume!, volume: copy.contentVolume! }
}
