// What leaves a node of its hooks' results. Output can hold secrets, so it goes only to an asker that wants it.
import * as z from 'zod'
import type { HookResult } from '../../api/types.ts'
import { wireText } from '../calls.ts'

const MAX_QUOTED_LENGTH = 200

export const wireHookResult = z.object({
  tag: wireText,
  name: wireText,
  hook: z.enum(['check', 'exec']),
  link: wireText.optional(),
  state: z.enum(['running', 'passed', 'failed', 'stopped']),
  attempts: z.int().nonnegative(),
  error: wireText.optional(),
  output: wireText.optional(),
})

/** Why a followed version is not ready. */
export interface Pending {
  /** Why the last try failed. Another will follow. */
  error?: string
  /** The hook whose failure holds it up. */
  failure?: HookResult
}

export interface Audience {
  /** Whether the asker may see what hooks have printed. */
  withOutput: boolean
}

export const resultsFor = ({ withOutput }: Audience, results: HookResult[]): HookResult[] =>
  results.map((result) => ({ ...result, output: withOutput ? result.output : undefined }))

/** One line. A program's last line is where it tends to say what is wrong. */
export function errorFor({ withOutput }: Audience, { error, failure }: Pending): string | undefined {
  if (!failure) return error
  const lastLine = withOutput && failure.output?.split('\n').at(-1)?.trim().slice(0, MAX_QUOTED_LENGTH).toWellFormed()
  return `${failure.hook} ${failure.error}${lastLine ? `: ${lastLine}` : ''}`
}
