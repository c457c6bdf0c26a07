import { BcastdError, isOutOfSpace, messageOf } from '../base/errors.ts'
import type { ErrorBody } from './types.ts'

/** Any error, in the form in which it passes between processes. */
export function failureOf(error: unknown): ErrorBody {
  const fallback = isOutOfSpace(error) ? 'no-space' : 'failed'
  return { error: { code: error instanceof BcastdError ? error.code : fallback, message: messageOf(error) } }
}

export const errorOf = ({ error }: ErrorBody): BcastdError => new BcastdError(error.code, error.message)
