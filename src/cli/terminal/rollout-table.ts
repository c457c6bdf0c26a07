import type { NodeProgress, RolloutEvent } from '../../api/types.ts'
import { showSize } from '../../base/sizes.ts'
import { failedOutput, hookStates } from './hook-output.ts'
import { type Column, table } from './table.ts'
import { bar, type Colour, count, percent, rate, shortPeer } from './text.ts'

/** In the order shown: what needs attention comes first, since a tall fleet does not fit the screen. */
const STATES: Record<NodeProgress['state'], Colour> = {
  failed: 'red',
  silent: 'yellow',
  fetching: 'cyan',
  partial: 'yellow',
  absent: 'dim',
  ready: 'green',
}
const ORDER = Object.keys(STATES)
/** A bad version tends to fail alike everywhere. */
const MOST_QUOTED = 3

export function rolloutSummary({ broadcast, nodes }: Omit<RolloutEvent, 'event'>): string {
  const inState = (state: string) => nodes.filter((node) => node.state === state).length
  const others = ORDER.filter((state) => state !== 'ready' && inState(state) > 0)
  const rest = others.map((state) => `, ${inState(state)} ${state}`).join('')
  const savedBytes = nodes.reduce((sum, node) => sum + (node.savedBytes ?? 0), 0)
  const saved = savedBytes > 0 ? `; patches saved ${showSize(savedBytes)}` : ''
  return `${broadcast.name}: ready on ${inState('ready')} of ${count(nodes.length, 'node')}${rest}${saved}`
}

/** A `live` table is redrawn in place, so it has to fit the terminal both ways. */
export function rolloutTable(event: RolloutEvent, stream: NodeJS.WriteStream, { live = false } = {}): string[] {
  const { size } = event.broadcast
  const share = (node: NodeProgress) => (node.state === 'ready' ? 1 : node.heldBytes / (size || 1))
  const colour = (node: NodeProgress) => STATES[node.state]
  const columns: Column<NodeProgress>[] = [
    { title: 'NODE', cell: (node) => shortPeer(node.peerId) },
    { title: 'HOST', cell: (node) => node.host, spare: 2 },
    { title: 'ZONE', cell: (node) => node.zone, spare: 4 },
    { title: 'STATE', cell: (node) => node.state, colour },
    { title: '', cell: (node) => (stream.isTTY ? bar(share(node), 20) : ''), colour, spare: 3 },
    { title: 'HELD', cell: (node) => percent(share(node)), align: 'right' },
    {
      title: 'RATE',
      cell: (node) => (node.state === 'fetching' ? rate(node.bytesPerSecond) : ''),
      align: 'right',
      spare: 1,
    },
    { title: 'SAVED', cell: (node) => (node.savedBytes ? showSize(node.savedBytes) : ''), align: 'right', spare: 1 },
    { title: 'HOOKS', cell: (node) => hookStates(node.hooks), spare: 1 },
    { title: 'ERROR', cell: (node) => node.error ?? '', claims: 24 },
  ]
  const nodes = event.nodes.toSorted(
    (a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state) || (a.peerId < b.peerId ? -1 : 1),
  )
  const shown = live ? nodes.slice(0, Math.max(1, (stream.rows || 24) - 5)) : nodes
  const hidden = nodes.length - shown.length
  const more = hidden > 0 ? [`and ${hidden} more`] : []
  return [...table(columns, shown, { stream, clip: live }), ...more, rolloutSummary(event)]
}

/** The end of what failed hooks have printed, for the first few nodes. */
export const rolloutOutput = (nodes: NodeProgress[]): string[] =>
  nodes
    .map(({ peerId, host, hooks }) => failedOutput(`${shortPeer(peerId)}${host ? ` (${host})` : ''}`, hooks))
    .filter((lines) => lines.length > 0)
    .slice(0, MOST_QUOTED)
    .flat()
