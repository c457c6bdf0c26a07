import { expect, test } from 'vitest'
import { Compressor } from '../../src/blocks/compressor.ts'
import { BLOCK_SIZE } from '../../src/content/limits.ts'

const PACK_MS = 0.13

/** Sends blocks down a link on virtual time, and returns the share that went compressed and the share that was tried. */
function send({ linkBytesPerMs, ratio, socketBuffer = 0, stallMs = 0, unpackMs = 0 }) {
  let [now, drainedAt, packed, tried] = [0, 0, 0, 0]
  const block = Buffer.alloc(BLOCK_SIZE)
  const pack = (bytes) => {
    now += PACK_MS + (tried % 10 === 0 ? stallMs : 0)
    tried++
    return bytes.subarray(0, ratio * bytes.length)
  }
  const compressor = new Compressor({ pack, now: () => now })
  const blocks = 50_000
  for (let sent = 0; sent < blocks; sent++) {
    const began = now
    const payload = compressor.pack(block, 'content')
    if (payload) packed++
    drainedAt =
      Math.max(drainedAt, began) + Math.max((payload ?? block).length / linkBytesPerMs, payload ? unpackMs : 0)
    now = Math.max(now, drainedAt - socketBuffer / linkBytesPerMs)
  }
  return { packed: packed / blocks, tried: tried / blocks }
}

test('compresses everything that shrinks on a slow link', () => {
  expect(send({ linkBytesPerMs: 12_500, ratio: 0.2 }).packed).toBe(1)
})

test('goes on compressing when that is bound by the processor but still faster than the link', () => {
  expect(send({ linkBytesPerMs: 125_000, ratio: 0.2 }).packed).toBeGreaterThan(0.9)
})

test('is not misled by the buffer of a socket, or by a busy machine', () => {
  expect(send({ linkBytesPerMs: 5000, ratio: 0.2, socketBuffer: 4e6, stallMs: 20 }).packed).toBe(1)
  expect(send({ linkBytesPerMs: 5000, ratio: 0.05, socketBuffer: 4e6 }).packed).toBe(1)
  expect(send({ linkBytesPerMs: 50_000, ratio: 0.1, socketBuffer: 50e6 }).packed).toBeGreaterThan(0.8)
})

test('stops on a link that is faster than compression', () => {
  expect(send({ linkBytesPerMs: 1_250_000, ratio: 0.2 }).packed).toBeLessThan(0.05)
})

test('stops if the receiver is slower to unpack than the link is to carry', () => {
  expect(send({ linkBytesPerMs: 65_000, ratio: 0.67, unpackMs: 1.7 }).packed).toBeLessThan(0.05)
})

test('hardly tries what does not shrink', () => {
  const { packed, tried } = send({ linkBytesPerMs: 12_500, ratio: 1 })
  expect(packed).toBe(0)
  expect(tried).toBeLessThan(0.02)
})
