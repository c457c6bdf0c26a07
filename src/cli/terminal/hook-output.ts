import type { HookResult } from '../../api/types.ts'
import { printable } from '../../base/printable.ts'

export const hookStates = (hooks: HookResult[] = []): string =>
  [...new Set(hooks.map(({ hook, state }) => `${hook} ${state}`))].join(', ')

/** What each failed hook printed, under a heading. Each line is marked, so none can pass for the command's own. */
export const failedOutput = (where: string, hooks: HookResult[] = []): string[] =>
  hooks
    .flatMap(({ tag, name, hook, state, error, output }) => {
      if (state !== 'failed' || !output) return []
      const quoted = output.split('\n').map((line) => `  | ${line}`)
      return ['', `${hook} of ${tag} for ${name} ${error} on ${where}:`, ...quoted]
    })
    .map(printable)
