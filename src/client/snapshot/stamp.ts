// How a publish notices that a file has changed under it.
import type { BigIntStats } from 'node:fs'
import { BcastdError } from '../../base/errors.ts'
import { pause } from '../../base/waiting.ts'

/** The largest prime that a number holds exactly. */
const MODULUS = 2n ** 53n - 111n
/** Any large number that changes in the fields have no reason to be a multiple of. */
const MULTIPLIER = 0x1f3d5b79a86c43n

/** The kernel's clock for file times advances in ticks of up to this long. */
const KERNEL_TICK_MS = 10
/** How far a file server's clock may be from ours. FAT keeps local time, so it can be many hours. */
const MAX_SKEW_MS = 24 * 3_600_000
const SECOND_NS = 1_000_000_000n

/**
 * Differs once a file is replaced or written to. Unlike the modification time, the change time cannot be set back.
 * It is a hash, since a tree may have a million files.
 */
export const stampOf = ({ ino, size, mtimeNs, ctimeNs }: BigIntStats): number =>
  Number([ino, size, mtimeNs, ctimeNs].reduce((hash, field) => hash * MULTIPLIER + field) % MODULUS)

/**
 * When the stamp that was just taken can be trusted, by `performance.now()`. A write in the same tick as the one before
 * it leaves the stamp as it was, so reading must begin after that tick.
 */
export function settlesAt({ mtimeNs, ctimeNs }: BigIntStats): number {
  const changedNs = mtimeNs > ctimeNs ? mtimeNs : ctimeNs
  const ageMs = Date.now() - Number(changedNs) / 1e6
  if (changedNs % SECOND_NS !== 0n) return ageMs < 2 * KERNEL_TICK_MS ? performance.now() + KERNEL_TICK_MS : 0
  // This filesystem keeps whole seconds, or like FAT only even ones.
  const tickMs = changedNs % (2n * SECOND_NS) === 0n ? 2000 : 1000
  return ageMs < MAX_SKEW_MS ? performance.now() + tickMs + KERNEL_TICK_MS : 0
}

export async function waitUntil(time: number, signal = new AbortController().signal): Promise<void> {
  while (performance.now() < time) await pause(time - performance.now(), signal)
}

export const changed = (what: string): BcastdError =>
  new BcastdError('path', `${what} changed while it was being read: publish it once nothing writes to it`)
