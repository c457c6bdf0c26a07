import { messageOf } from '../../base/errors.ts'
import { until } from '../../base/waiting.ts'
import type { Parts } from '../parts.ts'
import { JsonTable } from '../table.ts'
import { endGroup, isStillThere, type ProcessGroup } from './process-group.ts'
import { runHook } from './run-hook.ts'

export interface Hook {
  exec: string[]
  facts: Record<string, string>
}

/** The process groups of a tag's latest hooks. */
interface Started {
  groups: ProcessGroup[]
  /** Whether the last of them was still at work. */
  unfinished: boolean
}

const GRACE_MS = 5000
/** The other parts need most of the time that a stop may take. */
const STOP_GRACE_MS = 1000

type Deps = Pick<Parts, 'log' | 'shutdown' | 'db'>

/** Runs followers' commands. All that a tag's last ones started has ended before its next ones begin. */
export class Hooks {
  readonly #deps: Deps
  readonly #started: JsonTable<Started>
  readonly #turns = new Map<string, Promise<unknown>>()

  constructor(deps: Deps) {
    this.#deps = deps
    this.#started = new JsonTable(deps.db, 'hooks')
  }

  /** Ends the hooks that a crash left at work, whether or not their tags are still followed. */
  async start(): Promise<void> {
    const { shutdown } = this.#deps
    for (const [tag, { unfinished }] of await this.#started.entries()) {
      if (!unfinished) continue
      const ending = this.#inTurn(tag, () => this.#endEarlier(tag))
      shutdown.background('end a command from before the restart', ending)
    }
    shutdown.defer('hooks', () => Promise.all(this.#turns.values()))
  }

  /** One after the other. A hook that fails is logged. The signal ends the one that runs, and skips the rest. */
  run(tag: string, hooks: Hook[], signal: AbortSignal): Promise<void> {
    return this.#inTurn(tag, async () => {
      await this.#endEarlier(tag)
      const groups: ProcessGroup[] = []
      for (const hook of hooks) {
        signal.throwIfAborted()
        const error = await this.#runOne(tag, hook, groups, signal).catch(messageOf)
        signal.throwIfAborted()
        if (error) this.#deps.log.error({ tag, name: hook.facts.name, error }, 'the command after a flip failed')
      }
    })
  }

  async #runOne(tag: string, hook: Hook, groups: ProcessGroup[], signal: AbortSignal): Promise<string | undefined> {
    const { log } = this.#deps
    const { group, exited } = await runHook(hook.exec, hook.facts)
    groups.push(group)
    const note = (unfinished: boolean) =>
      this.#started.put(tag, { groups, unfinished }).catch((error: unknown) => {
        log.warn({ tag, error: messageOf(error) }, 'could not note which command runs')
      })
    await note(true)
    const failure = await until(exited, signal).catch(() => this.#end(tag, group))
    await note(false)
    return failure ?? undefined
  }

  async #endEarlier(tag: string): Promise<void> {
    const started = await this.#started.get(tag)
    if (!started) return
    await Promise.all(started.groups.map(async (group) => (await isStillThere(group)) && this.#end(tag, group)))
    await this.#started.delete(tag)
  }

  async #end(tag: string, group: ProcessGroup): Promise<void> {
    const { shutdown, log } = this.#deps
    if (await endGroup(group, () => (shutdown.signal.aborted ? STOP_GRACE_MS : GRACE_MS))) return
    log.error({ tag, group: group.id }, 'a process of an earlier command outlasts SIGKILL')
  }

  #inTurn(tag: string, work: () => Promise<void>): Promise<void> {
    const turn = Promise.resolve(this.#turns.get(tag)).then(work)
    this.#turns.set(tag, Promise.allSettled([turn]))
    return turn
  }
}
