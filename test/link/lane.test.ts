import { expect, onTestFinished, test } from 'vitest'
import { dialLane, LaneListener } from '../../src/mesh/link/lane.ts'

async function listen() {
  const lanes = new LaneListener()
  await lanes.listen(['127.0.0.1'], 0)
  onTestFinished(() => lanes.close())
  return {
    lanes,
    dial: (ticket) => dialLane({ host: '127.0.0.1', port: lanes.port }, ticket, new AbortController().signal),
  }
}

test('a ticket lets its holder in once', async () => {
  const { lanes, dial } = await listen()
  let heard = ''
  const [ticket] = lanes.invite((lane) =>
    lane.listen(
      (chunk) => (heard += chunk),
      () => {},
    ),
  )

  const lane = await dial(ticket)
  lane.write(Buffer.from('hello'))
  await expect.poll(() => heard).toBe('hello')
  await expect(dial(ticket)).rejects.toThrow()
})

test('a wrong key, an unknown ticket and a voided one get nowhere', async () => {
  const { lanes, dial } = await listen()
  const admitted = []
  const [ticket, voidTicket] = lanes.invite((lane) => admitted.push(lane))

  await expect(dial({ ...ticket, key: new Uint8Array(32) })).rejects.toThrow()
  await expect(dial({ ...ticket, id: 'guess' })).rejects.toThrow()
  voidTicket()
  await expect(dial(ticket)).rejects.toThrow()
  expect(admitted).toEqual([])
})
