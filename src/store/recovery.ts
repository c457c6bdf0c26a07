import type { Logger } from 'pino'
import { type Copies, emptyRecord } from './copies.ts'
import type { Copy, Pin } from './copy.ts'
import { readLabel } from './label.ts'
import type { Findings, StoreDirectory } from './store-directory.ts'
import type { StoreIndex } from './store-index.ts'

export interface RecoveryDeps {
  index: StoreIndex
  directory: StoreDirectory
  copies: Copies
  log: Logger
  /** Gives the catalog the names that labels have kept. */
  restoreNames(signed: Uint8Array[], found: { isIndexOlder: boolean }): Promise<void>
}

export interface Loaded {
  /** Those whose files have to be looked at. */
  doubtful: Copy[]
  /** How many have no folder. */
  missing: number
}

/**
 * Gives each record and each folder a `Copy`. Where the two disagree, either may be the one that is missing or out of
 * date, so no bytes are deleted.
 */
export async function loadCopies(deps: RecoveryDeps, { digests, knowsMore, isIndexOlder }: Findings): Promise<Loaded> {
  const { index, directory, copies, log } = deps
  const doubtful: Copy[] = []
  const labelled: Copy[] = []
  let missing = 0
  for await (const [digest, record] of index.copies()) {
    if (digests.delete(digest)) {
      const copy = copies.add(digest, record)
      if (isIndexOlder) labelled.push(copy)
      if (knowsMore || !record.overhead || (copy.pins.size > 0 && !copy.complete)) doubtful.push(copy)
      continue
    }
    missing += Number(record.manifestBlocks.length > 0)
    index.deleteCopy(digest)
    // The pins wait for the folder to come back, or for a repair.
    const { manifestSize, size, pins, wasComplete } = record
    if (pins.length > 0)
      index.putCopy(digest, copies.add(digest, emptyRecord({ manifestSize, size, pins, wasComplete })).record)
  }
  if (missing > 0) {
    const cure = 'if its disk is not mounted, mount it: they are then taken back in'
    log.warn({ copies: missing }, `copies are missing from ${directory.copies}; ${cure}`)
  }

  for (const digest of digests) {
    const copy = copies.add(digest, emptyRecord({}))
    if (isLeftover(copy)) await copies.remove(digest)
    else for (const list of [doubtful, labelled]) list.push(copy)
  }
  await deps.restoreNames(labelled.flatMap(takeLabel), { isIndexOlder })
  for (const copy of labelled) index.putCopy(copy.digest, copy.record)
  return { doubtful, missing }
}

/** A crash came before a fetch had any content, or while a draft was being taken over and long before it had a name. */
function isLeftover(copy: Copy): boolean {
  const names = copy.folder.list('')
  return !names.includes('label') && (!copy.hasFiles || names.includes('hashes'))
}

/** Gives a copy its label's pins, and returns its names. */
function takeLabel({ folder, pins }: Copy): Uint8Array[] {
  const label = readLabel(folder)
  if (!label) return []
  pins.clear()
  for (const pin of label.pins) pins.add(pin as Pin)
  // With this pin alone and no name, it would pass for what a failed publish has left.
  if (label.names.length === 0) pins.delete('publisher')
  return label.names
}
