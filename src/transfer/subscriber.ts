import { RangeSet } from '../base/range-set.ts'
import { RUN_BLOCKS } from '../blocks/jobs.ts'
import type { Task } from '../blocks/thread.ts'
import type { Control } from './link/control.generated.ts'
import { pipeOf, type Pipes } from './link/lanes.ts'
import type { SubscriberLink } from './link/subscriber-link.ts'
import type { View } from './view.ts'

/** Far more than any honest window. */
const MAX_RUNS = 32_768

interface Owed {
  piece: number
  firstOfPiece: number
  /** Its blocks that were not on the disk when the mover was last told. */
  unsupplied: RangeSet
  blocks: RangeSet
}

/** One peer's subscription to this node. It turns what the swarm grants into jobs for the movers. */
export class Subscriber {
  readonly #link: SubscriberLink
  readonly #channel: number
  /** In the volume's own numbering. */
  readonly #runs = new Map<Task, Owed>()
  /** What its latest request said. */
  #pipes: Pipes
  readonly #withHashes = new RangeSet()

  constructor(link: SubscriberLink, channel: number) {
    this.#link = link
    this.#channel = channel
    this.#pipes = link.pipes(0)
  }

  tell(fields: Partial<Control>): void {
    this.#link.wire.send({ ...fields, type: 'tell', channel: this.#channel })
  }

  /** Notes how a request's blocks are to be sent, and returns them. */
  noteRequest({ blocks, withHashes, laneSet }: Control): RangeSet {
    const requested = RangeSet.fromEdges(blocks)
    this.#pipes = this.#link.pipes(laneSet)
    this.#withHashes.deleteAll(requested).addAll(RangeSet.fromEdges(withHashes))
    return requested
  }

  send(view: View, blocks: RangeSet, urgent: boolean): void {
    const { volume } = view
    for (const [start, end] of volume.layout.runs(view.inward(blocks), RUN_BLOCKS)) {
      if (this.#runs.size >= MAX_RUNS) return this.#link.wire.close({ message: 'it asks for too much', faulty: true })
      const [piece, firstOfPiece] = [volume.layout.pieceOf(start), volume.firstOfPiece(start)]
      const run = RangeSet.of(start, end)
      const onDisk = run.intersect(volume.holdings.written)
      const withHashes = this.#withHashes.firstShared(view.outward(run)) !== undefined
      const pipe = pipeOf(this.#pipes, view.isContent ? piece : 0)
      const task: Task = pipe.thread.start(
        {
          type: 'send',
          pipe: pipe.id,
          run: volume.runOf([start, end]),
          onDisk: onDisk.shifted(-firstOfPiece).edges,
          withHashes,
          urgent,
        },
        () => this.#runs.delete(task),
      )
      this.#runs.set(task, { piece, firstOfPiece, blocks: run, unsupplied: run.minus(onDisk) })
    }
    this.#withHashes.deleteAll(blocks)
  }

  /** A mover passes on by itself what it has verified. What it has missed, it reads once told that it is written. */
  supply({ volume }: View, written: RangeSet): void {
    for (const [task, { piece, firstOfPiece, unsupplied }] of this.#runs) {
      if (!unsupplied.firstShared(written)) continue
      const onDisk = unsupplied.intersect(written).shifted(-firstOfPiece).edges
      unsupplied.deleteAll(written)
      task.order({ type: 'supply', onDisk, hashes: volume.hashesOf(piece) })
    }
  }

  withdraw(view: View, blocks: RangeSet): void {
    const inward = view.inward(blocks)
    for (const [task, owed] of this.#runs) {
      const withdrawn = owed.blocks.intersect(inward)
      if (!withdrawn.isEmpty) task.order({ type: 'cancel', blocks: withdrawn.shifted(-owed.firstOfPiece).edges })
    }
  }

  close(): void {
    for (const task of this.#runs.keys()) task.order({ type: 'cancel' })
  }
}
