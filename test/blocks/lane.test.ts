import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import type { AddressInfo } from 'node:net'
import { createServer } from 'node:tls'
import { expect, onTestFinished, test, vi } from 'vitest'
import { dialLane, LaneListener, newTicket } from '../../src/blocks/lane.ts'

async function listen() {
  const lanes = new LaneListener(() => {})
  const port = await lanes.listen(['127.0.0.1'], 0)
  onTestFinished(() => lanes.close())
  return {
    lanes,
    dial: (ticket) => dialLane({ host: '127.0.0.1', port }, ticket, new AbortController().signal),
  }
}

test('a ticket lets its holder in once', async () => {
  const { lanes, dial } = await listen()
  let heard = ''
  const ticket = newTicket()
  lanes.invite(ticket, (lane) =>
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
  const ticket = newTicket()
  const voidTicket = lanes.invite(ticket, (lane) => admitted.push(lane))

  await expect(dial({ ...ticket, key: new Uint8Array(32) })).rejects.toThrow()
  await expect(dial({ ...ticket, id: 'guess' })).rejects.toThrow()
  voidTicket()
  await expect(dial(ticket)).rejects.toThrow()
  expect(admitted).toEqual([])
})

test('a server with a certificate in place of the key is refused, though the environment says to trust anyone', async () => {
  const request = 'req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout - -out -'
  const pem = execFileSync('openssl', request.split(' '), { stdio: 'pipe' })
  const server = createServer({ key: pem, cert: pem }, (socket) => socket.on('error', () => {}).end())
  await once(server.listen(0, '127.0.0.1'), 'listening')
  vi.stubEnv('NODE_TLS_REJECT_UNAUTHORIZED', '0')
  onTestFinished(() => void (server.close(), vi.unstubAllEnvs()))

  const where = { host: '127.0.0.1', port: (server.address() as AddressInfo).port }
  const ticket = { id: 'ticket', key: new Uint8Array(32) }
  await expect(dialLane(where, ticket, new AbortController().signal)).rejects.toThrow(/self.signed/)
})
