import { messageOf } from '../base/errors.ts'
import { RangeSet } from '../base/range-set.ts'
import { RUN_BLOCKS } from '../blocks/jobs.ts'
import type { Task } from '../blocks/thread.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import type { Contact } from '../mesh/mesh.ts'
import type { Volume } from '../store/volume.ts'
import type { Control } from './link/control.generated.ts'
import { pipeOf } from './link/lanes.ts'
import type { Links } from './link/links.ts'
import type { SourceLink } from './link/source-link.ts'
import type { Subject } from './subject.ts'

export interface SubscriptionListener {
  /** Throwing drops the peer. */
  told(control: Control): void
  /** `unasked` are those that had been cancelled, but were verified before the mover knew. */
  arrived(blocks: RangeSet, unasked: RangeSet): void
  rejected(block: number): void
  closed(why: { faulty?: boolean; obstacle?: string }): void
}

/** One subscription to a source. It turns each request into jobs for the movers, and their reports into events. */
export class Subscription {
  readonly #links: Links
  readonly #volume: Volume
  readonly #subject: Subject
  readonly #listener: SubscriptionListener
  /** The runs that movers expect, each with its blocks that have yet to come. */
  readonly #runs = new Map<Task, { firstOfPiece: number; awaited: RangeSet }>()
  /** What has yet to go out, in order. A step that returns a promise is run again after it. */
  readonly #steps: ((link: SourceLink) => Promise<void> | void)[] = []
  #link?: SourceLink
  #channel = 0
  #waiting = false
  /** Blocks for which room is set aside under the download cap. */
  #reserved = 0
  #closed = false

  constructor(
    { links, volume }: { links: Links; volume: Volume },
    { contact, subject }: { contact: Contact; subject: Subject },
    listener: SubscriptionListener,
  ) {
    this.#links = links
    this.#volume = volume
    this.#subject = subject
    this.#listener = listener
    links
      .to(contact)
      .then((link) => this.#open(link))
      .catch((error: unknown) => this.#end({ obstacle: messageOf(error) }))
  }

  tell(fields: Partial<Control>): void {
    this.#then((link) => link.wire.send({ ...fields, type: 'tell', channel: this.#channel }))
  }

  /** Lanes repay their handshakes only if `bulk`. */
  request(blocks: RangeSet, { urgent, bulk }: { urgent: boolean; bulk: boolean }): void {
    this.#setAside(blocks.size)
    this.#then((link) => (bulk && !urgent && link.wantLanes()) || this.#request(link, blocks, urgent))
  }

  cancel(blocks: RangeSet): void {
    this.#then((link) => {
      for (const task of this.#runs.keys()) this.#cancel(task, blocks)
      link.wire.send({ type: 'cancel', channel: this.#channel, blocks: blocks.edges })
    })
  }

  close(): void {
    this.#closed = true
    this.#link?.leave(this.#channel)
    for (const [task, { awaited }] of this.#runs) this.#cancel(task, awaited)
    this.#setAside(-this.#reserved)
  }

  expel(): void {
    this.close()
    this.#link?.wire.close({ message: 'it sent a block that does not match its hash', faulty: true })
  }

  #open(link: SourceLink): void {
    if (this.#closed) return
    this.#channel = link.open({
      control: (control) => control.type === 'tell' && this.#listener.told(control),
      closed: (trouble) => this.#end({ faulty: trouble?.faulty }),
    })
    this.#link = link
    link.wire.send({ type: 'open', channel: this.#channel, ...this.#subject })
    this.#proceed()
  }

  #end(why: Parameters<SubscriptionListener['closed']>[0]): void {
    if (this.#closed) return
    this.close()
    this.#listener.closed(why)
  }

  #then(step: (link: SourceLink) => Promise<void> | void): void {
    this.#steps.push(step)
    this.#proceed()
  }

  #proceed(): void {
    while (this.#link && !this.#waiting && !this.#closed && this.#steps.length > 0) {
      const waiting = this.#steps[0]!(this.#link)
      this.#waiting = waiting !== undefined
      if (!waiting) this.#steps.shift()
      void waiting?.then(() => {
        this.#waiting = false
        this.#proceed()
      })
    }
  }

  #request(link: SourceLink, blocks: RangeSet, urgent: boolean): void {
    const volume = this.#volume
    const { laneSet, pipes } = link.route({ urgent })
    const withHashes = new RangeSet()
    for (const [start, end] of volume.layout.runs(blocks, RUN_BLOCKS)) {
      const piece = volume.layout.pieceOf(start)
      if (!volume.keepHashes(piece)) withHashes.add(start, end)
      this.#expect(pipeOf(pipes, this.#subject.firstBlock === undefined ? piece : 0), start, end)
    }
    for (const { thread } of pipes) thread.flush()
    const request = { blocks: blocks.edges, withHashes: withHashes.edges, laneSet, urgent }
    link.wire.send({ type: 'request', channel: this.#channel, ...request })
  }

  #expect(pipe: Task, start: number, end: number): void {
    const awaited = RangeSet.of(start, end)
    const settle = (blocks: RangeSet) => {
      const asked = blocks.intersect(awaited)
      awaited.deleteAll(asked)
      this.#setAside(-asked.size)
      return asked
    }
    const task = this.#volume.receive(pipe, [start, end], {
      verified: (blocks) => {
        const asked = settle(blocks)
        this.#listener.arrived(asked, blocks.minus(asked))
      },
      rejected: (block) => settle(RangeSet.of(block, block + 1)).isEmpty || this.#listener.rejected(block),
      done: () => {
        this.#runs.delete(task)
        settle(awaited)
      },
    })
    this.#runs.set(task, { firstOfPiece: this.#volume.firstOfPiece(start), awaited })
  }

  #cancel(task: Task, blocks: RangeSet): void {
    const { firstOfPiece, awaited } = this.#runs.get(task)!
    const cancelled = awaited.intersect(blocks)
    if (cancelled.isEmpty) return
    awaited.deleteAll(cancelled)
    this.#setAside(-cancelled.size)
    task.order({ type: 'cancel', blocks: cancelled.shifted(-firstOfPiece).edges })
  }

  #setAside(blocks: number): void {
    this.#reserved += blocks
    this.#links.downloadLimit.charge(blocks * BLOCK_SIZE)
  }
}
