import { join } from 'node:path'
import { ClassicLevel } from 'classic-level'
import { pino } from 'pino'
import { RangeSet } from '../../src/base/range-set.ts'
import { streamCarrier } from '../../src/blocks/carrier.ts'
import { Catalog } from '../../src/catalog/catalog.ts'
import { blocksIn, digestOf, fromHex, hashBlocks, pieceIdOf } from '../../src/content/hash.ts'
import { BLOCK_SIZE, DEFAULT_PIECE_SIZE } from '../../src/content/limits.ts'
import { WireManifest } from '../../src/content/manifest.generated.ts'
import { FrameKind, HEADER_SIZE, writeHeader } from '../../src/transfer/link/frames.ts'
import { PIECE_PROTOCOL } from '../../src/transfer/link/links.ts'
import { Wire } from '../../src/transfer/link/wire.ts'
import { Meshes } from '../support/meshes.ts'

export function frame(header, payload: Buffer) {
  const bytes = Buffer.concat([Buffer.alloc(HEADER_SIZE), payload])
  writeHeader(bytes, 0, { kind: FrameKind.block, length: payload.length, ...header })
  return bytes
}

const sendAsItIs = ({ wire, header, bytes }) => wire.sendBlocks(frame(header, bytes))

/** A member that speaks the piece protocol by hand. It sends manifests as they are, and content as `answer` says. */
export async function startFaultySource(cluster, answer = sendAsItIs) {
  const meshes = new Meshes(join(cluster.dir, 'faulty'), { secret: fromHex(cluster.secret) })
  const db = new ClassicLevel<string, Uint8Array>(join(cluster.dir, 'faulty-db'), { valueEncoding: 'view' })
  /** Manifests by digest, and each one's single piece of content, under the digest too. */
  const held = { manifests: new Map(), contents: new Map(), hashes: new Map() }
  const state = { linksClosed: 0 }
  let catalog

  const serve = (stream) => {
    const channels = new Map()
    const control = ({ type, channel, id, firstBlock }) => {
      if (type === 'subscribe') {
        const bytes = (firstBlock === undefined ? held.contents : held.manifests).get(id) ?? Buffer.alloc(0)
        channels.set(channel, { bytes, isManifest: firstBlock !== undefined })
        wire.sendNote(channel, { type: 'have', blocks: RangeSet.of(0, blocksIn(bytes.length)) })
      }
      if (type === 'ask-hashes') wire.send({ type: 'hashes', channel, id, data: held.hashes.get(id) })
    }
    const note = (channel, { type, blocks }) => {
      if (type !== 'request') return
      const { bytes: all, isManifest } = channels.get(channel)
      for (let block = blocks.next(); block < blocks.end; block++) {
        const bytes = all.subarray(block * BLOCK_SIZE, (block + 1) * BLOCK_SIZE)
        const send = isManifest ? sendAsItIs : answer
        send({ wire, header: { channel, number: block }, bytes })
      }
    }
    const wire = new Wire(streamCarrier(stream), { control, note, block() {}, closed: () => state.linksClosed++ })
  }
  const prepare = async (mesh) => {
    await db.open()
    catalog = await Catalog.open({ db, network: mesh, log: pino({ level: 'silent' }) })
    mesh.onStream(PIECE_PROTOCOL, serve)
  }
  const mesh = await meshes.add({ bootstrap: [cluster.nodes[0].address], prepare })

  return {
    mesh,
    state,
    /** `entries` go into the manifest unchecked. */
    async publish(content: Buffer, entries = [{ path: '', size: content.length }] as any[]) {
      const hashes = hashBlocks(content)
      const manifest = Buffer.from(
        WireManifest.encode({
          version: 1,
          kind: entries[0].type === 1 ? 'directory' : 'file',
          name: Buffer.from('sample.bin'),
          pieceSize: DEFAULT_PIECE_SIZE,
          entries: entries.map(({ path, target = '', ...rest }) => ({
            ...rest,
            path: Buffer.from(path),
            target: Buffer.from(target),
          })),
          pieceIds: fromHex(pieceIdOf(hashes)),
        }),
      )
      const digest = digestOf(manifest)
      held.manifests.set(digest, manifest)
      held.contents.set(digest, content)
      held.hashes.set(digest, hashBlocks(manifest)).set(pieceIdOf(hashes), hashes)
      const facts = {
        digest,
        manifestSize: manifest.length,
        kind: 'file',
        filename: 'sample.bin',
        size: content.length,
        pieces: 1,
      }
      return catalog.publish(facts, new AbortController().signal)
    },
    async [Symbol.asyncDispose]() {
      await catalog.stop()
      await meshes[Symbol.asyncDispose]()
      await db.close()
    },
  }
}
