import { expect, test } from 'vitest'
import { BLOCK_SIZE } from '../../src/content/limits.ts'
import { encodeManifest } from '../../src/content/manifest-codec.ts'
import { WireManifest } from '../../src/content/manifest.generated.ts'
import type { Entry } from '../../src/content/manifest.ts'
import { fingerprint, sample } from '../support/samples.ts'

test.each([1, 255, 256, 1000])('a manifest of %i files is one canonical message, so digests stay the same', (count) => {
  const files = Array.from({ length: count }, (_, index): Entry => {
    return { type: 'file', path: String(index).padStart(4, '0'), size: 1, executable: index % 2 === 0 }
  })
  const entries: Entry[] = [{ type: 'directory', path: '' }, ...files]
  const pieceIds = Buffer.from(sample(32))

  const bytes = encodeManifest({ kind: 'directory', name: 'a', encoding: '', pieceSize: BLOCK_SIZE, entries, pieceIds })

  const message = WireManifest.decode(bytes)
  expect(message.entries).toHaveLength(count + 1)
  expect(fingerprint(WireManifest.encode(message))).toBe(fingerprint(bytes))
})
