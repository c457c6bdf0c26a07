import { chmod, open, readdir } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { expect } from 'vitest'
import type { Resolved } from '../../src/api/types.ts'
import { removeTree } from '../../src/base/remove-tree.ts'
import type { Cluster } from '../../src/client/cluster.ts'
import { folderPaths } from '../../src/content/folder.ts'
import { KIB } from '../../src/content/limits.ts'
import type { TestNode } from './node.ts'

export const PIECE = 256 * KIB
/** For `startCluster`: a few megabytes then make many pieces. */
export const SMALL_PIECES = { BCASTD_PIECE_SIZE: String(PIECE) }

/** Polls often enough to catch a transfer part way. */
export const soon = <Value>(read: () => Value) => expect.poll(read, { interval: 20 })

export const receivedBy = async (node: TestNode): Promise<number> => (await node.status()).receivedBytes

/** Waits until that much piece traffic has arrived since the daemon started. */
export const untilReceived = (node: TestNode, bytes: number): Promise<void> =>
  soon(() => receivedBy(node)).toBeGreaterThanOrEqual(bytes)

/** The peer ids that the DHT lists for a broadcast or a piece. */
export const holdersOf = async (client: Cluster, refOrPiece: string): Promise<string[]> =>
  (await client.where(refOrPiece)).map(({ peerId }) => peerId).sort()

/** What is in a node's working directory, hidden and temporary files included. */
export const outputsOf = (node: TestNode): Promise<string[]> => readdir(node.dir)

/** Where a node's store keeps a broadcast that was published as sample.bin. */
export function storedAt(node: TestNode, { digest }: Resolved) {
  const folder = join(node.home, 'store', 'copies', digest)
  const { manifest, data } = folderPaths(folder)
  return { folder, manifest, file: join(data, 'sample.bin') }
}

/** Stored files are read-only. */
export async function unprotect(path: string): Promise<string> {
  await chmod(path, 0o644)
  return path
}

/** So are their directories. */
export async function remove(path: string): Promise<void> {
  await chmod(dirname(path), 0o755)
  await removeTree(path)
}

export async function flipByte(path: string, position: number): Promise<void> {
  const file = await open(await unprotect(path), 'r+')
  const { buffer } = await file.read(Buffer.alloc(1), { position })
  await file.write(Buffer.of(buffer[0] ^ 1), 0, 1, position)
  await file.close()
}
