import { createHash, randomBytes } from 'node:crypto'
import { describe, expect, test } from 'vitest'
import { BcastdError } from '../../src/base/errors.ts'
import { MIB } from '../../src/content/limits.ts'
import { startMeshes } from '../support/meshes.ts'
import { empty, idsOf, signal } from './support.ts'

describe('requests', () => {
  test('reach the handler with the caller’s id, in both directions and at the node itself', async () => {
    await using meshes = await startMeshes(2, {
      prepare: (mesh) => mesh.onRequest('who', (_, from) => Buffer.from(from)),
    })
    const [a, b] = meshes.nodes
    for (const [from, to] of [
      [a, b],
      [b, a],
      [a, a],
    ]) {
      expect(Buffer.from(await from.request(to.id, 'who', empty, signal)).toString()).toBe(from.id)
    }
  })

  test('carry 4 MiB, many at once, and refuse a byte more without harm', async () => {
    await using meshes = await startMeshes(2, { prepare: (mesh) => mesh.onRequest('echo', (body) => body) })
    const [a, b] = meshes.nodes
    await expect(a.request(b.id, 'echo', new Uint8Array(4 * MIB + 1), signal)).rejects.toMatchObject({
      code: 'invalid',
    })
    const bodies = [0, 1, 70_000, ...Array(6).fill(4 * MIB)].map((size) => randomBytes(size))
    const replies = await Promise.all(bodies.map((body) => a.request(b.id, 'echo', body, signal)))
    expect(bodies.every((body, index) => body.equals(replies[index]))).toBe(true)
  })

  test('fail with the handler’s code, or as refused if the peer has no handler', async () => {
    await using meshes = await startMeshes(2)
    const [a, b] = meshes.nodes
    b.onRequest('full', () => Promise.reject(new BcastdError('no-space', 'the disk is full')))
    b.onRequest('buggy', () => JSON.parse('{'))
    await expect(a.request(b.id, 'full', empty, signal)).rejects.toMatchObject({
      code: 'no-space',
      message: 'the disk is full',
    })
    await expect(a.request(b.id, 'buggy', empty, signal)).rejects.toMatchObject({ code: 'failed' })
    await expect(a.request(b.id, 'goodbye', empty, signal)).rejects.toMatchObject({ code: 'refused' })
  })

  test('end when the caller aborts or the peer stops', async () => {
    await using meshes = await startMeshes(2, {
      prepare: (mesh) => mesh.onRequest('hang', () => new Promise(() => {})),
    })
    const [a, b] = meshes.nodes
    await expect(a.request(b.id, 'hang', empty, AbortSignal.timeout(20))).rejects.toMatchObject({
      name: 'TimeoutError',
    })
    const outcome = a.request(b.id, 'hang', empty, signal).catch((error) => error)
    await b.stop()
    expect(await outcome).toMatchObject({ code: 'unreachable' })
  })
})

describe('surveys', () => {
  test('gather more answers through one relay than fit a message, and an oversized one harms only itself', async () => {
    await using meshes = await startMeshes(1)
    const [hub] = meshes.nodes
    // Temporary nodes cannot be dialled, so every answer passes through the hub.
    const addLeaf = (size: number) =>
      meshes.add({ temporary: true, prepare: (mesh) => mesh.onSurvey('much', () => new Uint8Array(size)) })
    const leaves = await Promise.all(Array.from({ length: 7 }, () => addLeaf(0.875 * MIB)))
    const wordy = await addLeaf(3.5 * MIB)

    const { answers, silent } = await leaves[0].survey('much', empty, { signal, timeoutMs: 60_000 })
    expect(idsOf(answers)).toEqual(idsOf(leaves))
    expect(silent.sort()).toEqual(idsOf([hub, wordy]))
  })
})

describe('streams', () => {
  test('carry more than their window intact', async () => {
    await using meshes = await startMeshes(2)
    const [a, b] = meshes.nodes
    const received = Promise.withResolvers<string>()
    b.onStream('/test/1', async (stream) => {
      const hash = createHash('sha256')
      for await (const chunk of stream) hash.update(chunk.subarray())
      received.resolve(hash.digest('hex'))
    })
    const stream = await a.openStream(b.id, '/test/1', signal)
    const sent = createHash('sha256')
    const slice = randomBytes(MIB / 4)
    for (let count = 0; count < 160; count++) {
      sent.update(slice)
      stream.send(slice)
      while (stream.writableNeedsDrain) await stream.onDrain()
    }
    await stream.close()
    expect(await received.promise).toBe(sent.digest('hex'))
  })

  test('buffer more than libp2p’s 4 MiB for a reader that has not begun', async () => {
    await using meshes = await startMeshes(2)
    const [a, b] = meshes.nodes
    let unread = () => 0
    b.onStream('/test/1', (stream) => void (unread = () => stream.readBufferLength))
    ;(await a.openStream(b.id, '/test/1', signal)).send(new Uint8Array(8 * MIB))
    await expect.poll(() => unread(), { timeout: 20_000 }).toBe(8 * MIB)
  })

  test('can be open in greater numbers than libp2p’s 32', async () => {
    await using meshes = await startMeshes(2)
    const [a, b] = meshes.nodes
    const from: string[] = []
    b.onStream('/test/1', (_, peerId) => void from.push(peerId))
    await Promise.all(Array.from({ length: 100 }, () => a.openStream(b.id, '/test/1', signal)))
    await expect.poll(() => from, { timeout: 20_000 }).toEqual(Array(100).fill(a.id))
  })
})
