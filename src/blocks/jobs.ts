// What a mover is told, and what it answers. All of it can cross to another thread.
import { type Thrown, thrownOf } from '../base/thrown.ts'
import type { RawPath } from '../content/raw-path.ts'
import type { Ticket } from './lane.ts'

/** The most blocks in one run. */
export const RUN_BLOCKS = 64

/** A set of blocks, as `RangeSet.edges` gives it. */
export type Edges = number[]

/** The part of one file that lies in a run. */
export interface FileRange {
  /** In the copy's folder. */
  path: RawPath
  size: number
  executable: boolean
  /** Its place among the stamps. */
  stamp: number
  /** Where it starts in the file, and counted from the run's first byte. */
  position: number
  offset: number
  length: number
}

/** Where some consecutive blocks lie on the disk. */
export interface Place {
  folder: string
  /** The memory of the copy's `StampTable`. */
  stamps: SharedArrayBuffer
  ranges: FileRange[]
}

/** Consecutive blocks of one piece. Here and in reports, blocks are numbered within their piece. */
export interface Run {
  pieceId: string
  start: number
  end: number
  /** Only the last block can be short. */
  size: number
  /** Those of all the piece's blocks, if they are known yet. */
  hashes?: Uint8Array
  place: Place
}

/** Each is answered by reports with its `id`, of which the last is `done`. */
export type Job =
  /** Verifies and writes blocks that come down a pipe. */
  | { type: 'receive'; pipe: number; run: Run }
  /** The same, for blocks that lie elsewhere on this machine. Wrong ones are left out. */
  | { type: 'copy'; from: Place; run: Run }
  /** Sends blocks, each as soon as this mover has verified it or is told that it is on the disk. */
  | { type: 'send'; pipe: number; run: Run; onDisk: Edges; withHashes: boolean; urgent: boolean }
  | { type: 'hash'; run: Run }
  | { type: 'listen'; hosts: string[]; port: number }
  /** A lane is a pipe with the job's own id, which lasts until the job is done. */
  | { type: 'accept'; ticket: Ticket }
  | { type: 'dial'; host: string; port: number; ticket: Ticket }

/** About a job that is under way. */
export type Order =
  /** More of a `send` is on the disk. */
  | { type: 'supply'; onDisk: Edges; hashes?: Uint8Array }
  /** Some of its blocks, or else all of it. What has been verified is still written. */
  | { type: 'cancel'; blocks?: Edges }

export type Command = (Job | Order) & { id: number }

export interface Trouble extends Thrown {
  /** The peer broke the protocol. */
  faulty?: boolean
}

export type Report =
  /** The piece's block hashes came, and match its id. For `hash`: those of the run, with zeros for a missing block. */
  | { type: 'hashes'; hashes: Uint8Array }
  | { type: 'verified'; blocks: Edges }
  | { type: 'rejected'; block: number }
  | { type: 'written'; blocks: Edges }
  | { type: 'listening'; port: number }
  | { type: 'connected' }
  /** Bytes of blocks that have passed a pipe since its last report. */
  | { type: 'traffic'; bytes: number }
  /** With `trouble`, blocks that were verified and not written are lost. */
  | { type: 'done'; trouble?: Trouble }

export type Reporter = (report: Report) => void

export const troubleOf = (error: unknown, faulty = false): Trouble => ({ ...thrownOf(error), faulty })
