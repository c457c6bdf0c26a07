// Loaded only when standard error is a terminal.
import { createLogUpdate } from 'log-update'
import type { RolloutEvent } from '../../api/types.ts'
import { type Measured, progressLine } from './progress-line.ts'
import { rolloutTable } from './rollout-table.ts'

const FRAME_MS = 100

/** The lines at the bottom of the terminal that are redrawn while a command works. */
export class LiveArea {
  readonly #draw = createLogUpdate(process.stderr, { showCursor: true })
  #drawnAt = -Infinity

  progress(label: string, progress: Measured): void {
    this.#frame(() => progressLine(label, progress, process.stderr.columns || 80))
  }

  rollout(event: RolloutEvent): void {
    this.#frame(() => rolloutTable(event, process.stderr, { live: true }).join('\n'))
  }

  clear(): void {
    this.#draw.clear()
  }

  #frame(render: () => string): void {
    if (performance.now() - this.#drawnAt < FRAME_MS) return
    this.#drawnAt = performance.now()
    this.#draw(render())
  }
}
