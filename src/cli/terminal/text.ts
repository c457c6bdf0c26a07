import { styleText } from 'node:util'
import type { Listed } from '../../api/types.ts'
import { showSize } from '../../base/sizes.ts'

export type Colour = 'dim' | 'red' | 'green' | 'yellow' | 'cyan'

export const isTerminal = (stream: NodeJS.WriteStream): boolean => stream.isTTY && process.env.TERM !== 'dumb'

export function paint(text: string, colour: Colour | undefined, stream: NodeJS.WriteStream): string {
  return colour && isTerminal(stream) && !process.env.NO_COLOR
    ? styleText(colour, text, { validateStream: false })
    : text
}

export const rate = (bytesPerSecond: number): string => `${showSize(bytesPerSecond)}/s`
export const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? '' : 's'}`
export const pairs = (labels: Record<string, string>): string =>
  Object.entries(labels)
    .map((pair) => pair.join('='))
    .join(',')

export const shortDigest = (digest: string): string => digest.slice(0, 12)
/** All peer ids start alike. */
export const shortPeer = (peerId: string): string => peerId.slice(-8)
export const withoutPeerId = (address: string): string => address.replace(/\/p2p\/.*/, '')

/** Rounds down, so that 100% means done. */
export const percent = (share: number): string => `${Math.floor(share * 100)}%`

export const heldShare = (broadcast: Listed): string =>
  percent(broadcast.held ? 1 : Math.min(0.99, broadcast.heldBytes / (broadcast.size || 1)))

export function bar(share: number, width: number): string {
  const filled = Math.floor(Math.min(1, share) * width)
  return '█'.repeat(filled) + '░'.repeat(width - filled)
}
