import { expect, test } from 'vitest'
import { Compressor } from '../../src/blocks/compressor.ts'
import { BLOCK_SIZE } from '../../src/content/limits.ts'

const PACK_MS = 0.13

/** Sends blocks down a link on virtual time, and returns the share that went compressed and the share that was tried. */
function send({ linkBytesPerMs, ratio }) {
  let [now, packed, tried] = [0, 0, 0]
  const block = Buffer.alloc(BLOCK_SIZE)
  const pack = (bytes) => {
    now += PACK_MS
    tried++
    return bytes.subarray(0, ratio * bytes.length)
  }
  const compressor = new Compressor({ pack, now: () => now })
  const blocks = 50_000
  for (let sent = 0; sent < blocks; sent++) {
    const began = now
    const payload = compressor.pack(block, 'content')
    if (payload) packed++
    now = Math.max(now, began + (payload ?? block).length / linkBytesPerMs)
  }
  return { packed: packed / blocks, tried: tried / blocks }
}

test('compresses everything that shrinks on a slow link', () => {
  expect(send({ linkBytesPerMs: 12_500, ratio: 0.2 }).packed).toBe(1)
})

test('goes on compressing when that is bound by the processor but still faster than the link', () => {
  expect(send({ linkBytesPerMs: 125_000, ratio: 0.2 }).packed).toBeGreaterThan(0.9)
})

test('stops on a link that is faster than compression', () => {
  expect(send({ linkBytesPerMs: 1_250_000, ratio: 0.2 }).packed).toBeLessThan(0.05)
})

test('hardly tries what does not shrink', () => {
  const { packed, tried } = send({ linkBytesPerMs: 12_500, ratio: 1 })
  expect(packed).toBe(0)
  expect(tried).toBeLessThan(0.02)
})
