import { expect, test } from 'vitest'
import { RangeSet } from '../../src/base/range-set.ts'
import { BLOCK_SIZE } from '../../src/content/limits.ts'
import { Control } from '../../src/swarm/messages.generated.ts'
import { decodeMessage, encodeMessage, type Message, TICK_MS } from '../../src/swarm/messages.ts'
import { Swarm } from '../../src/swarm/swarm.ts'

const STALL_MS = 5000

/** A node, by default of a large cluster, whose peers do only what a test makes them. */
function lonelyNode(peers = ['origin'], { clusterSize = 5000, blockCount = 4096 } = {}) {
  const state = { now: 0, diskIsBehind: false, held: new RangeSet() }
  const told: (Message & { to: string })[] = []
  const requests: { source: string; edges: number[] }[] = []
  const expelled: string[] = []
  const ignore = () => {}
  const tell = (to: string, message: Message) => void told.push({ to, ...decodeMessage(encodeMessage(message))! })
  const swarm = new Swarm({
    self: 'self',
    held: () => state.held,
    isForeign: () => false,
    clusterSize: () => clusterSize,
    random: () => 0.5,
    tell,
    send: ignore,
    withdraw: ignore,
    inspect: ignore,
  })
  const download = swarm.openDownload(
    {
      peers: () => peers,
      distanceTo: () => 0,
      allowance: () => Infinity,
      diskIsBehind: () => state.diskIsBehind,
      sizeOf: (blocks) => blocks.size * BLOCK_SIZE,
      tell,
      request: (source, { edges }) => requests.push({ source, edges }),
      subscribe: ignore,
      unsubscribe: ignore,
      expel: (source) => expelled.push(source),
      cancel: ignore,
      search: ignore,
      leaveSilentLane: ignore,
      end: ignore,
    },
    { publisher: 'origin', blockCount, stallTimeoutMs: STALL_MS },
    0,
  )
  const read = (start: number, end: number, waitMs?: number) => {
    const reader: { outcome?: string } = {}
    const blocks = RangeSet.of(start, end)
    download.demand({ blocks, waitMs, settle: (failure) => (reader.outcome = failure?.reason ?? 'done') }, state.now)
    return reader
  }
  const wait = (ms: number) => {
    for (const until = state.now + ms; state.now < until;) swarm.tick((state.now += TICK_MS))
  }
  const receive = (start: number, end: number) => {
    state.held.add(start, end)
    download.arrived('origin', RangeSet.of(start, end), state.now)
  }
  return { state, swarm, download, told, requests, expelled, read, wait, receive }
}

test('a tiny fetch asks for its blocks without waiting for an answer', () => {
  const { read, requests } = lonelyNode()
  read(0, 3)
  expect(requests).toEqual([{ source: 'origin', edges: [0, 3] }])
})

test('a source that sends a bad block is expelled, even if it never answers the request to join', () => {
  const { download, read, wait, expelled } = lonelyNode(['origin'], { clusterSize: 2, blockCount: 3 })
  read(0, 3)
  download.rejected('origin', 0, 0)
  wait(3500)
  expect(expelled).toEqual(['origin'])
})

test('subscribers are told when a node stops fetching', () => {
  const { swarm, read, receive, told } = lonelyNode()
  const lastNews = () => told.findLast(({ to, type }) => to === 'other' && type === 'have')
  read(0, 2)
  swarm.upload.heard('other', { type: 'subscribe', blocks: RangeSet.of(0, 9), starved: false }, 0)
  expect(lastNews()).toMatchObject({ fetching: true })
  receive(0, 2)
  expect(lastNews()).toMatchObject({ fetching: false })
})

test.each([
  [false, 'damaged'],
  [true, undefined],
])('a bad block is blamed only until it has come right (mended: %s)', (isMended, outcome) => {
  const { download, read, receive, wait, state } = lonelyNode()
  const reader = read(0, 2)
  download.rejected('origin', 0, 0)
  if (isMended) receive(0, 1)
  wait(2000)
  download.exhausted(state.now)
  expect(reader.outcome).toBe(outcome)
})

test.each([
  [false, 'stalled'],
  [true, 'disk'],
])('a stall is put down to the disk if that is behind (%s)', (diskIsBehind, outcome) => {
  const { state, read, wait } = lonelyNode()
  const reader = read(0, 2)
  state.diskIsBehind = diskIsBehind
  wait(STALL_MS + TICK_MS)
  expect(reader.outcome).toBe(outcome)
})

test('a new reader gets the whole stall timeout', () => {
  const { read, wait } = lonelyNode()
  const early = read(0, 2)
  wait(STALL_MS - 1000)
  const late = read(5, 6)
  wait(2000)
  expect([early.outcome, late.outcome]).toEqual(['stalled', undefined])
  wait(STALL_MS - 1000)
  expect(late.outcome).toBe('stalled')
})

test('with no holder a reader fails soon, unless it would wait', () => {
  const { download, read, wait, state } = lonelyNode([])
  const [hasty, patient] = [read(0, 2), read(0, 2, 60_000)]
  wait(2000)
  download.exhausted(state.now)
  expect([hasty.outcome, patient.outcome]).toEqual(['no-holder', undefined])
})

test('unknown messages are ignored, and malformed ones refused', () => {
  expect(decodeMessage(Control.encode({ type: 'constructor' }))).toBeUndefined()
  expect(() => decodeMessage(Control.encode({ type: 'have', blocks: [5, 2] }))).toThrow('rising pairs')
  expect(() => decodeMessage(Control.encode({ type: 'peers', peers: ['peer/3'] }))).toThrow('no peer')
})
