import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { expect } from 'vitest'
import type { Fetched, Resolved } from '../../src/api/types.ts'
import type { Cluster } from '../../src/client/cluster.ts'
import type { PublishOptions } from '../../src/client/options.ts'
import { MIB } from '../../src/content/limits.ts'
import type { TestNode } from './node.ts'
import { fingerprint, sample } from './samples.ts'

/** Large enough to be patched, and too small to measure a link by, so that no test depends on the machine's speed. */
export const VERSION_SIZE = 3 * MIB
/** What a step's patch stays below. */
export const PATCH_SIZE = VERSION_SIZE / 50

/** A next version: about `share` of its 16-bit elements are one more or less, all over, as after a step of training. */
export function stepped(bytes: Buffer, seed: number | string, share = 0.01): Buffer {
  const next = Buffer.from(bytes)
  const elements = bytes.length >> 1
  const rolls = sample(4 * Math.round(share * elements), seed)
  for (let roll = 0; roll < rolls.length; roll += 4) {
    const at = 2 * ((rolls.readUInt32LE(roll) >>> 1) % elements)
    next.writeUInt16LE((next.readUInt16LE(at) + (rolls[roll] & 1 ? 1 : -1)) & 0xffff, at)
  }
  return next
}

export type Release = Resolved & { bytes: Buffer }

/** Publishes one version after another as sample.bin, under a tag of its own. */
export class Series {
  readonly tag: string
  readonly #publisher: Cluster
  #bytes: Buffer
  #count = 0

  constructor(publisher: Cluster, tag = 'model') {
    this.tag = tag
    this.#publisher = publisher
    this.#bytes = sample(VERSION_SIZE, tag)
  }

  async next({ share, ...options }: PublishOptions & { share?: number } = {}): Promise<Release> {
    const bytes = (this.#bytes = stepped(this.#bytes, ++this.#count, share))
    return { bytes, ...(await this.#publisher.publish(bytes, { filename: 'sample.bin', tag: this.tag, ...options })) }
  }
}

/** Has a node fetch and pin a version, which must come out right. */
export async function take(client: Cluster, { ref, bytes }: Release): Promise<Fetched> {
  const fetched = await client.path(ref)
  expect(fingerprint(await readFile(fetched.path))).toBe(fingerprint(bytes))
  return fetched
}

/** The files of the patches in a node's store. */
export async function patchesOn({ home }: TestNode): Promise<string[]> {
  const copies = join(home, 'store', 'copies')
  const folders = (await readdir(copies)).map((digest) => join(copies, digest, 'data'))
  const filesIn = async (folder: string) => (await readdir(folder).catch(() => [])).map((name) => join(folder, name))
  return (await Promise.all(folders.map(filesIn))).flat().filter((path) => /\/\w{64}-\w{64}$/.test(path))
}

export const patchOf = async (node: TestNode, { digest }: Resolved): Promise<string | undefined> =>
  (await patchesOn(node)).find((path) => path.endsWith(digest))

export const patchesMadeBy = (node: TestNode): number => node.log().split('"msg":"made a patch').length - 1
