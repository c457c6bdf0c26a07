import type { RolloutEvent } from '../api/types.ts'
import type { Output } from './output.ts'
import { rolloutOutput, rolloutTable } from './terminal/rollout-table.ts'

type Watch = (onProgress: (event: RolloutEvent) => void) => Promise<unknown>

/** Draws a rollout while it runs. Its last state is the result even if it fails, since that shows who is behind. */
export async function showRollout(output: Output, watch: Watch): Promise<void> {
  const live = await output.live()
  let latest: RolloutEvent | undefined
  try {
    await watch((event) => {
      latest = event
      live?.rollout(event)
    })
  } finally {
    const last = latest
    if (last) output.result(last.nodes, () => [...rolloutTable(last, process.stdout), ...rolloutOutput(last.nodes)])
  }
}
