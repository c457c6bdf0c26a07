import { readdir } from 'node:fs/promises'
import { expect, test } from 'vitest'
import { compress } from '../../src/base/zstd.ts'
import { FrameKind } from '../../src/blocks/frames.ts'
import { BLOCK_SIZE, MIB } from '../../src/content/limits.ts'
import { PIECE_PROTOCOL } from '../../src/transfer/link/links.ts'
import { startCluster } from '../support/cluster.ts'
import { fingerprint, sample } from '../support/samples.ts'
import { controlFrame, frame, startFaultySource, tellFrame } from './faulty-source.ts'

const content = sample(3 * BLOCK_SIZE)
const patiently = { timeout: 20_000 }

test.each([
  ['wrong blocks', (header) => frame(header, sample(BLOCK_SIZE, 'wrong')), 'does not match its hash'],
  ['an oversized frame', (header) => frame(header, Buffer.alloc(15 * MIB)).subarray(0, 100), 'too large'],
  [
    'a block that unpacks too large',
    (header) => frame({ ...header, kind: FrameKind.packedBlock }, compress(Buffer.alloc(256 * MIB))),
    'zstd',
  ],
  ['ranges that fall', (_, channel) => tellFrame(channel, { type: 'have', blocks: { edges: [9, 3] } }), 'rising pairs'],
])('a source that sends %s is dropped, and the fetch finishes once there is a sound one', async (_, answer, reason) => {
  await using cluster = await startCluster(2)
  const [receiver, sound] = cluster.nodes
  await using faulty = await startFaultySource(cluster, ({ carrier, header, channel }) =>
    carrier.write(answer(header, channel)),
  )
  const { name } = await faulty.publish(content)

  const reading = receiver.read(name, '--wait', '60s')
  await expect.poll(() => receiver.log(), patiently).toMatch(new RegExp(`dropped a peer.*${reason}`))
  await expect.poll(() => faulty.state.linksClosed).toBeGreaterThan(0)
  await sound.publish(content)
  expect(fingerprint(await reading)).toBe(fingerprint(content))
})

test('a frame that is cut off gives no output, and the daemon goes on', async () => {
  await using cluster = await startCluster(1, { env: { BCASTD_STALL_TIMEOUT: '1s' } })
  const [receiver] = cluster.nodes
  await using faulty = await startFaultySource(cluster, ({ carrier, header, bytes }) => {
    carrier.write(frame(header, bytes).subarray(0, 1000))
    carrier.close()
  })
  const { name } = await faulty.publish(content)

  expect(await receiver.run('get', name)).toMatchObject({ code: 5, stderr: expect.stringContaining(`${name}_piece0`) })
  expect(await readdir(receiver.dir)).toEqual([])
})

test('frames, messages and fields of unknown kinds are passed over', async () => {
  await using cluster = await startCluster(1)
  await using newer = await startFaultySource(cluster, ({ carrier, channel, header, bytes }) => {
    const unknownField = frame({ kind: FrameKind.message }, Buffer.from([0xf8, 0x01, 0x05]))
    const unknownNote = tellFrame(channel, { type: 'from-the-future' })
    const unknownMessage = controlFrame({ type: 'from-the-future', channel })
    carrier.write(
      Buffer.concat([
        frame({ ...header, kind: 9 }, sample(20)),
        unknownField,
        unknownMessage,
        unknownNote,
        frame(header, bytes),
      ]),
    )
  })
  const { name } = await newer.publish(content)
  expect(fingerprint(await cluster.nodes[0].read(name))).toBe(fingerprint(content))
})

test('a manifest that reaches outside its tree is refused, and nothing is written or kept', async () => {
  await using cluster = await startCluster(1)
  const [receiver] = cluster.nodes
  await using faulty = await startFaultySource(cluster)
  const root = { path: '', type: 1 }
  const size = content.length

  for (const entries of [
    [root, { path: '../escaped', size }],
    [root, { path: `${cluster.dir}/escaped`, size }],
    [root, { path: 'out', type: 2, target: cluster.dir }, { path: 'out/escaped', size }],
  ]) {
    const { name } = await faulty.publish(content, entries)
    for (const command of ['get', 'path']) {
      expect(await receiver.run(command, name)).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('not inside the tree'),
      })
    }
  }
  expect((await readdir(cluster.dir, { recursive: true })).filter((path) => path.includes('escaped'))).toEqual([])
  expect(await receiver.status()).toMatchObject({ storeBytes: 0 })
})

test('a subscriber that asks for nonsense is dropped or refused, and others are still served', async () => {
  await using cluster = await startCluster(2)
  const [origin, receiver] = cluster.nodes
  await using faulty = await startFaultySource(cluster)
  const { name, digest } = await origin.publish(content)
  const everything = [0, 2 ** 32 - 1]

  const stream = await faulty.mesh.openStream(origin.peerId, PIECE_PROTOCOL, new AbortController().signal)
  stream.send(controlFrame({ type: 'open', channel: 1, id: digest }))
  for (const type of ['subscribe', 'got', 'bad']) stream.send(tellFrame(1, { type, blocks: { edges: everything } }))
  for (const type of ['request', 'cancel']) stream.send(controlFrame({ type, channel: 1, blocks: everything }))
  stream.send(controlFrame({ type: 'open', channel: 2, id: '../../identity' }))

  await expect.poll(() => origin.log(), patiently).toContain('not an id')
  expect(fingerprint(await receiver.read(name))).toBe(fingerprint(content))
})
