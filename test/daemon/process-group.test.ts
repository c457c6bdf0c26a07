import { spawn } from 'node:child_process'
import { expect, onTestFinished, test } from 'vitest'
import { groupLedBy, isStillThere } from '../../src/daemon/fleet/process-group.ts'

test("a stranger that has come by a hook's id is not taken for it", async () => {
  const stranger = spawn('sleep', ['60'], { detached: true })
  onTestFinished(() => void stranger.kill())
  const group = groupLedBy(stranger.pid!, 'BCASTD_FOLLOW_RUN=ours')
  expect(await isStillThere(group)).toBe(true)
  expect(await isStillThere({ ...group, birth: 'another boot/1' })).toBe(false)
})
