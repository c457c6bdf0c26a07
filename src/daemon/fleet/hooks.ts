import prettyMs from 'pretty-ms'
import type { HookKind } from '../../api/types.ts'
import { messageOf } from '../../base/errors.ts'
import { Scope } from '../../base/scope.ts'
import { until } from '../../base/waiting.ts'
import type { Parts } from '../parts.ts'
import { JsonTable } from '../table.ts'
import { endGroup, isStillThere, type ProcessGroup } from './process-group.ts'
import { runHook } from './run-hook.ts'

export interface Hook {
  kind: HookKind
  command: string[]
  timeoutMs: number
  facts: { tag: string } & Record<string, string>
}

interface Outcome {
  error?: string
  output: string
}

/** The process groups of a queue's latest hooks. */
interface Started {
  groups: ProcessGroup[]
  /** Whether the last of them was still at work. */
  unfinished: boolean
}

const GRACE_MS = 5000
/** The other parts need most of the time that a stop may take. */
const STOP_GRACE_MS = 1000

type Deps = Pick<Parts, 'log' | 'shutdown' | 'db'>

/** A check has a queue of its own, since it runs while the last version's `exec` and all that it started go on. */
const queueOf = (kind: HookKind, tag: string): string => (kind === 'exec' ? tag : `${tag} ${kind}`)

/** Runs followers' commands, one at a time in each queue, and keeps track of their processes across restarts. */
export class Hooks {
  readonly #deps: Deps
  readonly #started: JsonTable<Started>
  readonly #turns = new Map<string, Promise<unknown>>()
  readonly #runs = new Map<string, { passed: number; failed: number }>()

  constructor(deps: Deps) {
    this.#deps = deps
    this.#started = new JsonTable(deps.db, 'hooks')
  }

  /** Ends the hooks that a crash left at work, whether or not their tags are still followed. */
  async start(): Promise<void> {
    const { shutdown } = this.#deps
    for (const [queue, { unfinished }] of await this.#started.entries()) {
      if (!unfinished) continue
      const ending = this.#inTurn(queue, () => this.#endEarlier(queue))
      shutdown.background('end a command from before the restart', ending)
    }
    shutdown.defer('hooks', () => Promise.all(this.#turns.values()))
  }

  /** Ends what a tag's earlier runs of `exec` have left in the background. */
  endLeftovers(tag: string): Promise<void> {
    const queue = queueOf('exec', tag)
    return this.#inTurn(queue, () => this.#endEarlier(queue))
  }

  /** Fails only if the signal ends it. Nothing of it runs on afterwards, unless it is an `exec` that has passed. */
  run(hook: Hook, signal: AbortSignal): Promise<Outcome> {
    const queue = queueOf(hook.kind, hook.facts.tag)
    return this.#inTurn(queue, async () => {
      signal.throwIfAborted()
      const outcome = await this.#run(queue, hook, signal).catch((error: unknown) => ({
        error: `could not start (${messageOf(error)})`,
        output: '',
      }))
      signal.throwIfAborted()
      this.runsOf(hook.kind, hook.facts.tag)[outcome.error ? 'failed' : 'passed']++
      return outcome
    })
  }

  /** How many have ended either way since the daemon started. */
  runsOf(kind: HookKind, tag: string): { passed: number; failed: number } {
    const queue = queueOf(kind, tag)
    if (!this.#runs.has(queue)) this.#runs.set(queue, { passed: 0, failed: 0 })
    return this.#runs.get(queue)!
  }

  async #run(queue: string, { kind, command, facts, timeoutMs }: Hook, signal: AbortSignal): Promise<Outcome> {
    const earlier = (await this.#started.get(queue))?.groups ?? []
    const { group, output, exited } = await runHook(command, facts)
    using limit = new Scope([signal], Number.isFinite(timeoutMs) ? timeoutMs : undefined)
    const ending = until(exited, limit.signal).catch(() =>
      signal.aborted ? 'was stopped' : `did not end within ${prettyMs(timeoutMs)}`,
    )
    await this.#note(queue, { groups: [...earlier, group], unfinished: true })
    const error = await ending
    const staysOn = kind === 'exec' && !error
    if (!staysOn) await this.#end(queue, group)
    await this.#note(queue, { groups: staysOn ? [...earlier, group] : earlier, unfinished: false })
    return { error, output: output.text }
  }

  async #note(queue: string, started: Started): Promise<void> {
    await this.#started.put(queue, started).catch((error: unknown) => {
      this.#deps.log.warn({ queue, error: messageOf(error) }, 'could not note which command runs')
    })
  }

  async #endEarlier(queue: string): Promise<void> {
    const started = await this.#started.get(queue)
    if (!started?.groups.length) return
    await Promise.all(started.groups.map(async (group) => (await isStillThere(group)) && this.#end(queue, group)))
    await this.#note(queue, { groups: [], unfinished: false })
  }

  async #end(queue: string, group: ProcessGroup): Promise<void> {
    const { shutdown, log } = this.#deps
    if (await endGroup(group, () => (shutdown.signal.aborted ? STOP_GRACE_MS : GRACE_MS))) return
    log.error({ queue, group: group.id }, 'a process of an earlier command outlasts SIGKILL')
  }

  #inTurn<Result>(queue: string, work: () => Promise<Result>): Promise<Result> {
    const turn = Promise.resolve(this.#turns.get(queue)).then(work)
    this.#turns.set(queue, Promise.allSettled([turn]))
    return turn
  }
}
