import prettyMs from 'pretty-ms'
import type { Progress } from '../../api/types.ts'
import { printable } from '../../base/printable.ts'
import { showSize } from '../../base/sizes.ts'
import { bar, count, percent, rate } from './text.ts'

const MIN_BAR = 10
const MAX_BAR = 40
const MAX_LABEL = 24

/** Publishing has no sources, and standard input has no total. */
export type Measured = Pick<Progress, 'heldBytes' | 'bytesPerSecond'> & Partial<Progress>

/** One line that fits in `columns`. The least useful figures give way first. */
export function progressLine(label: string, progress: Measured, columns: number): string {
  const { heldBytes, totalBytes, bytesPerSecond, sources, savedBytes } = progress
  const room = columns - 1
  const name = printable(label).slice(0, MAX_LABEL)
  if (!totalBytes) return `${name}  ${showSize(heldBytes)}  ${rate(bytesPerSecond)}`.slice(0, room)

  const share = heldBytes / totalBytes
  const seconds = Math.ceil((totalBytes - heldBytes) / bytesPerSecond)
  // Padded to their usual widest, so that the bar keeps its length from one frame to the next.
  const done = percent(share).padStart(4)
  const amount = `${showSize(heldBytes).padStart(8)} / ${showSize(totalBytes)}`
  const speed = rate(bytesPerSecond).padStart(10)
  const left = (Number.isFinite(seconds) ? `${prettyMs(seconds * 1000, { unitCount: 2 })} left` : '').padStart(12)
  const from = sources === undefined ? '' : count(sources, 'source').padEnd(9)
  const saved = savedBytes ? `${showSize(savedBytes).padStart(8)} saved` : ''

  const layouts = [
    { before: `${name}  `, figures: [done, amount, speed, left, from, saved] },
    { before: `${name}  `, figures: [done, speed, left, saved || from] },
    { before: '', figures: [done, speed, left, saved || from] },
    { before: '', figures: [done, speed, left] },
  ]
  for (const { before, figures } of layouts) {
    const after = ` ${figures.filter(Boolean).join('  ')}`
    const width = Math.min(MAX_BAR, room - before.length - after.length)
    if (width >= MIN_BAR) return before + bar(share, width) + after
  }
  return [done, speed, left]
    .map((figure) => figure.trim())
    .join('  ')
    .slice(0, room)
}
