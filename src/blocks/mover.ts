// A mover is the only code that touches payload. It is told to receive, send, copy or hash a run, with the run's hashes and
// its places in the files, and it reports what became of it. It decides nothing and records nothing: swarm/ and store/ do.
// The same mover runs on the main thread and in workers, and each owns its lanes.
import { RangeSet } from '../base/range-set.ts'
import type { Carrier } from './carrier.ts'
import { Compressor } from './compressor.ts'
import { Incoming } from './incoming.ts'
import { type Command, type Job, type Order, type Report, type Reporter, troubleOf } from './jobs.ts'
import { dialLane, LaneListener } from './lane.ts'
import { Outgoing } from './outgoing.ts'
import { pack } from './packing.ts'
import { Pipe } from './pipe.ts'
import { RateLimit, type SharedRateLimit } from './rate-limit.ts'
import { Relay, type RelayOptions } from './relay.ts'
import { hashRun, readRun } from './runs.ts'

export interface MoverDeps {
  report(id: number, report: Report): void
  /** Obeys the commands that are on their way from another thread. */
  catchUp(): void
}

export interface MoverOptions extends RelayOptions {
  uploadLimit: SharedRateLimit
}

type JobOf<Type> = Extract<Job, { type: Type }>
/** How a job that is under way takes orders. */
type Control = (order: Order) => void

const blocksOf = ({ blocks }: { blocks?: number[] }) => blocks && RangeSet.fromEdges(blocks)

export class Mover {
  readonly #deps: MoverDeps
  readonly #relay: Relay
  readonly #limit: RateLimit
  readonly #compressor = new Compressor({ pack, now: () => performance.now() })
  readonly #lanes: LaneListener
  readonly #pipes = new Map<number, Pipe>()
  readonly #jobs = new Map<number, Control>()

  constructor(deps: MoverDeps, options: MoverOptions) {
    this.#deps = deps
    this.#relay = new Relay(options)
    this.#limit = new RateLimit(options.uploadLimit)
    this.#lanes = new LaneListener(() => deps.catchUp())
  }

  obey(command: Command): void {
    if (command.type === 'supply' || command.type === 'cancel') return this.#jobs.get(command.id)?.(command)
    const { id } = command
    // A job can be done before it has been set up.
    this.#jobs.set(id, () => {})
    const control = this.#start(id, command, this.#reporterOf(id))
    if (this.#jobs.has(id)) this.#jobs.set(id, control)
  }

  /** Makes a pipe of a libp2p stream, which cannot leave the main thread. */
  adopt(id: number, stream: Carrier, onMessage: (payload: Buffer) => void): void {
    const pipe = this.#openPipe(id, this.#reporterOf(id), onMessage)
    this.#jobs.set(id, () => pipe.close())
    pipe.connect(stream)
  }

  #reporterOf(id: number): Reporter {
    return (report) => {
      if (!this.#jobs.has(id)) return
      if (report.type === 'done') for (const jobs of [this.#jobs, this.#pipes]) jobs.delete(id)
      this.#deps.report(id, report)
    }
  }

  #start(id: number, job: Job, report: Reporter): Control {
    switch (job.type) {
      case 'receive':
        return this.#receive(job, report)
      case 'copy':
        return this.#copy(job, report)
      case 'send':
        return this.#send(job, report)
      case 'hash':
        return this.#hash(job, report)
      case 'listen':
        return this.#listen(job, report)
      case 'accept':
        return this.#accept(job, this.#openPipe(id, report))
      case 'dial':
        return this.#dial(job, this.#openPipe(id, report))
    }
  }

  #receive({ pipe: pipeId, run }: JobOf<'receive'>, report: Reporter): Control {
    const pipe = this.#pipes.get(pipeId)
    const incoming = this.#openIncoming(run, (news) => {
      if (news.type === 'verified') pipe?.reportTraffic()
      if (news.type === 'done') pipe?.forget(incoming)
      report(news)
    })
    if (pipe) pipe.expect(incoming)
    else incoming.cancel()
    return (order) => order.type === 'cancel' && incoming.cancel(blocksOf(order))
  }

  #copy({ from, run }: JobOf<'copy'>, report: Reporter): Control {
    const incoming = this.#openIncoming(run, report)
    const take: Parameters<typeof readRun>[2] = (frame) => {
      if (!incoming.hashes || !incoming.awaits(frame.index)) return false
      incoming.take(frame)
      return true
    }
    // What cannot be read here is fetched instead.
    const end = () => incoming.cancel()
    readRun(run, from, take).then(end, end)
    return end
  }

  #send(job: JobOf<'send'>, report: Reporter): Control {
    const pipe = this.#pipes.get(job.pipe)
    const outgoing = new Outgoing((news) => (pipe?.reportTraffic(), report(news)), job)
    if (pipe) pipe.sender.add(outgoing)
    else report({ type: 'done' })
    return (order) => {
      if (order.type === 'cancel') return pipe?.sender.cancel(outgoing, blocksOf(order))
      outgoing.supply(RangeSet.fromEdges(order.onDisk), order.hashes)
      outgoing.wake()
    }
  }

  #hash({ run }: JobOf<'hash'>, report: Reporter): Control {
    hashRun(run).then(
      (hashed) => [hashed, { type: 'done' } as const].forEach(report),
      (error: unknown) => report({ type: 'done', trouble: troubleOf(error) }),
    )
    return () => {}
  }

  #listen({ hosts, port }: JobOf<'listen'>, report: Reporter): Control {
    const end = (error?: unknown) => {
      this.#lanes.close()
      report({ type: 'done', trouble: error === undefined ? undefined : troubleOf(error) })
    }
    this.#lanes.listen(hosts, port).then((port) => report({ type: 'listening', port }), end)
    return () => end()
  }

  #accept({ ticket }: JobOf<'accept'>, pipe: Pipe): Control {
    const voidTicket = this.#lanes.invite(ticket, (lane) => pipe.connect(lane))
    return () => {
      voidTicket()
      pipe.close()
    }
  }

  #dial(job: JobOf<'dial'>, pipe: Pipe): Control {
    const dialling = new AbortController()
    dialLane(job, job.ticket, dialling.signal).then(
      (lane) => pipe.connect(lane),
      (error: unknown) => pipe.close(error),
    )
    return () => {
      pipe.close()
      dialling.abort()
    }
  }

  #openIncoming(run: JobOf<'receive'>['run'], report: Reporter): Incoming {
    const relay = this.#relay
    const onReport: Reporter = (news) => {
      if (news.type === 'done') relay.remove(incoming)
      report(news)
    }
    const incoming = new Incoming({ relay, report: onReport }, run)
    relay.addIncoming(incoming)
    return incoming
  }

  #openPipe(id: number, report: Reporter, onMessage?: (payload: Buffer) => void): Pipe {
    const shared = { relay: this.#relay, compressor: this.#compressor, limit: this.#limit }
    const pipe = new Pipe({ ...shared, report, onMessage, catchUp: () => this.#deps.catchUp() })
    this.#pipes.set(id, pipe)
    return pipe
  }
}
