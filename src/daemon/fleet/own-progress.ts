import { hostname } from 'node:os'
import * as z from 'zod'
import type { BroadcastRecord, Catalog } from '../../catalog/catalog.ts'
import { PIECE_PROTOCOL_VERSION, UNSTATED_PIECE_PROTOCOL } from '../../mesh/compatibility.ts'
import { wireDigest, wireText } from '../calls.ts'
import type { Parts } from '../parts.ts'
import type { Readers } from '../read/readers.ts'
import type { Following } from './following.ts'
import { type Audience, errorFor, resultsFor, wireHookResult } from './hook-results.ts'
import { MAX_CELLS } from './piece-cells.ts'
import type { Prefetch } from './prefetches.ts'

/** A broadcast, and the tags that the asker knows to point at it. */
export const wireQuestion = z.object({
  digest: wireDigest,
  tags: z.array(wireText).default([]),
  withOutput: z.boolean().default(false),
})
type Question = z.infer<typeof wireQuestion>

export const questionAbout = (catalog: Catalog, broadcast: BroadcastRecord, { withOutput }: Audience): Question => ({
  digest: broadcast.digest,
  tags: catalog.tagsOf(broadcast),
  withOutput,
})

export const wireProgress = z.object({
  state: z.enum(['absent', 'partial', 'fetching', 'ready', 'failed']),
  /** It says `fetching` only because it has not finished looking at its files. */
  checking: z.boolean().optional(),
  heldBytes: z.number().nonnegative(),
  bytesPerSecond: z.number().nonnegative(),
  savedBytes: z.number().nonnegative().optional(),
  error: wireText.nullable(),
  hooks: z.array(wireHookResult).optional(),
  host: wireText.optional(),
  zone: wireText.optional(),
  pieceProtocol: z.int().positive().default(UNSTATED_PIECE_PROTOCOL),
  cells: z.string().max(MAX_CELLS).optional(),
})
export type OwnProgress = z.infer<typeof wireProgress>

export type ProgressDeps = Pick<Parts, 'settings' | 'store' | 'transfers'> & { readers: Readers; following: Following }

/**
 * How far a broadcast has come on this node: the one rule for `push`, `rollout` and the status page. It is ready when
 * its files are on the disk, and for each followed tag that points at it, the links lead there and the hooks have passed.
 * `prefetch` is a push's own fetch.
 */
export async function ownProgress(
  { store, transfers, readers, following, settings }: ProgressDeps,
  { digest, tags, ...audience }: Question,
  prefetch?: Prefetch,
): Promise<OwnProgress> {
  await following.hearOf(digest, tags)
  // Read before the look, which would otherwise be older than a fetch that ends meanwhile.
  const wasBusy = transfers.progress(digest) !== undefined || (prefetch !== undefined && !prefetch.outcome)
  const pending = await following.pending(digest, { isTagged: tags.length > 0 })
  const look = await store.look(digest)
  const progress = transfers.progress(digest)
  const heldBytes = store.holding(digest)?.heldBytes ?? 0
  const bytesPerSecond = Math.round(progress?.bytesPerSecond ?? 0)
  const self = { host: hostname(), zone: settings.zone, pieceProtocol: PIECE_PROTOCOL_VERSION }
  const results = following.resultsOf(digest)
  const hooks = results.length > 0 ? resultsFor(audience, results) : undefined
  const savedBytes = transfers.savedOn(digest) || undefined
  const facts = { heldBytes, bytesPerSecond, savedBytes, error: null, hooks, ...self }

  const isChecked = !prefetch || prefetch.outcome !== undefined
  if (look === 'whole' && !pending && isChecked) return { ...facts, state: 'ready' }
  if (pending?.failure) return { ...facts, state: 'failed', error: errorFor(audience, pending)! }
  if (prefetch?.outcome?.error) return { ...facts, state: 'failed', error: prefetch.outcome.error }
  if (wasBusy || progress || (pending && !pending.error)) return { ...facts, state: 'fetching' }
  if (look === 'unsure') return { ...facts, state: 'fetching', checking: true }
  const error = pending?.error ?? readers.failureOf(digest)
  if (error) return { ...facts, state: 'failed', error }
  return { ...facts, state: heldBytes > 0 ? 'partial' : 'absent' }
}
