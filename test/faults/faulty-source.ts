import { join } from 'node:path'
import { ClassicLevel } from 'classic-level'
import { pino } from 'pino'
import { RangeSet } from '../../src/base/range-set.ts'
import { streamCarrier } from '../../src/blocks/carrier.ts'
import { encodeFrame, FrameKind, FrameReader, keyOf } from '../../src/blocks/frames.ts'
import { Catalog } from '../../src/catalog/catalog.ts'
import { blocksIn, digestOf, fromHex, hashBlocks, pieceIdOf } from '../../src/content/hash.ts'
import { BLOCK_SIZE, DEFAULT_PIECE_SIZE } from '../../src/content/limits.ts'
import { WireManifest } from '../../src/content/manifest.generated.ts'
import { encodeMessage } from '../../src/swarm/messages.ts'
import { Control } from '../../src/transfer/link/control.generated.ts'
import { PIECE_PROTOCOL } from '../../src/transfer/link/links.ts'
import { Meshes } from '../support/meshes.ts'

export const frame = (header, payload: Buffer) => encodeFrame({ kind: FrameKind.block, ...header }, payload)
export const controlFrame = (control) => encodeFrame({}, Control.encode(control))
export const tellFrame = (channel: number, message) =>
  controlFrame({ type: 'tell', channel, message: encodeMessage(message) })

const sendAsItIs = ({ carrier, header, bytes }) => carrier.write(frame(header, bytes))

/** A member that speaks the piece protocol by hand. It sends manifests as they are, and content as `answer` says. */
export async function startFaultySource(cluster, answer = sendAsItIs) {
  const meshes = new Meshes(join(cluster.dir, 'faulty'), { secret: fromHex(cluster.secret) })
  const db = new ClassicLevel<string, Uint8Array>(join(cluster.dir, 'faulty-db'), { valueEncoding: 'view' })
  /** Manifests by digest, and each one's single piece of content, under the digest too. */
  const held = { manifests: new Map(), contents: new Map() }
  const state = { linksClosed: 0 }
  let catalog

  const serve = (stream) => {
    const carrier = streamCarrier(stream)
    const channels = new Map()
    const obey = ({ type, channel, id, firstBlock, blocks }) => {
      if (type === 'open') {
        const bytes = (firstBlock === undefined ? held.contents : held.manifests).get(id) ?? Buffer.alloc(0)
        channels.set(channel, { bytes, isManifest: firstBlock !== undefined })
        carrier.write(tellFrame(channel, { type: 'have', blocks: RangeSet.of(0, blocksIn(bytes.length)) }))
      }
      if (type !== 'request') return
      const { bytes: all, isManifest } = channels.get(channel)
      const key = keyOf(pieceIdOf(hashBlocks(all)))
      carrier.write(frame({ kind: FrameKind.hashes, key }, hashBlocks(all)))
      for (let index = blocks[0]; index < blocks.at(-1); index++) {
        const bytes = all.subarray(index * BLOCK_SIZE, (index + 1) * BLOCK_SIZE)
        const send = isManifest ? sendAsItIs : answer
        send({ carrier, channel, header: { key, index }, bytes })
      }
    }
    const reader = new FrameReader(({ payload }) => obey(Control.decode(new Uint8Array(payload))))
    let open = true
    const onClose = () => {
      state.linksClosed += Number(open)
      open = false
    }
    carrier.listen((chunk, length) => reader.push(chunk, length), onClose)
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
