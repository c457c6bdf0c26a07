import { stripVTControlCharacters } from 'node:util'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import type { NodeProgress, RolloutEvent } from '../../src/api/types.ts'
import { progressLine } from '../../src/cli/terminal/progress-line.ts'
import { rolloutTable } from '../../src/cli/terminal/rollout-table.ts'
import { GIB, MIB } from '../../src/content/limits.ts'

const columns = fc.integer({ min: 10, max: 200 })

test('the progress line shows the rate, the time left, and the sources or what patches saved', () => {
  const progress = { heldBytes: GIB / 4, totalBytes: GIB, bytesPerSecond: 8 * MIB, sources: 3 }
  expect(progressLine('prod', progress, 80)).toMatch(/^prod +█+░+ +25% .* 8 MiB\/s +1m 36s left +3 sources$/)
  expect(progressLine('prod', { ...progress, savedBytes: 250 * MIB }, 80)).toMatch(/ left +250 MiB saved$/)
})

test('the progress line fits any terminal', () => {
  const progress = fc.record({
    heldBytes: fc.nat(),
    totalBytes: fc.nat(),
    bytesPerSecond: fc.nat(),
    sources: fc.nat(99),
    savedBytes: fc.nat(),
  })
  fc.assert(
    fc.property(fc.string(), progress, columns, (label, figures, width) => {
      const line = progressLine(label, figures, width)
      expect(line.length).toBeLessThan(width)
      expect(line).not.toMatch(/NaN|Infinity/)
    }),
  )
})

test('a live rollout fits the terminal both ways, with failures on top', () => {
  const nodes = Array.from({ length: 200 }, (_, index): NodeProgress => ({
    peerId: `peer-${index}`,
    host: `gpu-${index}.internal`,
    heldBytes: index * MIB,
    bytesPerSecond: MIB,
    ...(index === 150 ? { state: 'failed', error: 'no space\n'.repeat(30) } : { state: 'fetching', error: null }),
  }))
  const event = { broadcast: { name: 'broadcast_3', size: GIB }, nodes } as RolloutEvent
  fc.assert(
    fc.property(columns, fc.integer({ min: 8, max: 60 }), (width, height) => {
      const terminal = { isTTY: true, columns: width, rows: height } as NodeJS.WriteStream
      const lines = rolloutTable(event, terminal, { live: true }).map(stripVTControlCharacters)
      expect(lines.length).toBeLessThan(height)
      expect(lines[1]).toContain('peer-150')
      for (const line of lines.slice(0, -2)) expect(line.length).toBeLessThan(width)
      expect(lines.at(-1)).toBe('broadcast_3: ready on 0 of 200 nodes, 1 failed, 199 fetching')
    }),
    { numRuns: 30 },
  )
})
