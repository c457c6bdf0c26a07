import type { HookKind, HookResult } from '../../api/types.ts'
import { until } from '../../base/waiting.ts'
import type { Follow } from '../../settings/settings.ts'
import type { Parts } from '../parts.ts'
import { hookRetryDelay, Pause } from './backoff.ts'
import type { Hook, Hooks } from './hooks.ts'

export interface Version {
  name: string
  digest: string
  ref: string
}

type Deps = Pick<Parts, 'log'> & { hooks: Hooks }

interface Options {
  tag: string
  entries: Follow[]
  version: Version
  /** The results that were saved before a restart. */
  saved?: HookResult[]
}

const FAILED = { check: 'the check of a version failed', exec: 'the command after a flip failed' }

/** The `check` and `exec` of all a tag's entries for one version: runs them, and remembers how each went. */
export class VersionHooks {
  readonly version: Version
  readonly #deps: Deps
  readonly #tag: string
  readonly #entries: Follow[]
  readonly #saved: HookResult[]
  readonly #results = { check: new Map<Follow, HookResult>(), exec: new Map<Follow, HookResult>() }
  readonly #pause = new Pause()
  /** Someone has asked for another try, so the last failure no longer counts. */
  #awaitsRetry = false

  constructor(deps: Deps, { tag, entries, version, saved = [] }: Options) {
    this.version = version
    this.#deps = deps
    this.#tag = tag
    this.#entries = entries
    this.#saved = saved
  }

  get results(): HookResult[] {
    return Object.entries(this.#results).flatMap(([kind, results]) =>
      results.size > 0 ? [...results.values()] : this.#saved.filter(({ hook }) => hook === kind),
    )
  }

  get failure(): HookResult | undefined {
    return this.#awaitsRetry ? undefined : this.results.find(({ state }) => state === 'failed')
  }

  /** Runs the checks that have yet to pass, up to the first that fails. Says whether all have passed. */
  async check(path: string, signal: AbortSignal): Promise<boolean> {
    try {
      for (const entry of this.#entries) if (!(await this.#pass('check', entry, path, signal))) return false
      return true
    } finally {
      this.#awaitsRetry = false
    }
  }

  /** Runs every `exec`, and then those that failed, until all have passed. */
  async exec(path: string, signal: AbortSignal): Promise<void> {
    this.#results.exec.clear()
    await this.#deps.hooks.endLeftovers(this.#tag)
    for (let failures = 1; ; failures++) {
      const passed: boolean[] = []
      for (const entry of this.#entries) passed.push(await this.#pass('exec', entry, path, signal))
      this.#awaitsRetry = false
      if (passed.every(Boolean)) return
      await this.#pause.take(signal, hookRetryDelay(failures))
    }
  }

  retryNow(): void {
    if (this.failure?.hook === 'exec') this.#pause.wake()
    if (this.failure) this.#awaitsRetry = true
  }

  /** Runs a hook unless it has passed. One that has failed stays failed while it is tried again. */
  async #pass(kind: HookKind, entry: Follow, path: string, signal: AbortSignal): Promise<boolean> {
    const { [kind]: command, link, timeoutMs } = entry
    const results = this.#results[kind]
    if (!command || results.get(entry)?.state === 'passed') return true
    signal.throwIfAborted()
    const [tag, { name, digest, ref }] = [this.#tag, this.version]
    const result = results.get(entry) ?? { tag, name, hook: kind, link, state: 'running', attempts: 0 }
    results.set(entry, result)
    result.attempts++
    const hook: Hook = { kind, command, timeoutMs, facts: { tag, name, digest, ref, path, link: link ?? '' } }
    try {
      const { error, output } = await until(this.#deps.hooks.run(hook, signal), signal)
      Object.assign(result, { state: error ? 'failed' : 'passed', error, output: output || undefined })
      if (error) this.#deps.log.error({ tag, name, error, output, attempts: result.attempts }, FAILED[kind])
      return !error
    } finally {
      if (result.state === 'running') result.state = 'stopped'
    }
  }
}
