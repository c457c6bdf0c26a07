import { BcastdError, type ErrorCode, messageOf } from './errors.ts'

/** An error loses its class and its fields between threads, so it travels as these. */
export interface Thrown {
  message: string
  code?: string
  errno?: number
  /** It is a `BcastdError`. */
  explained?: boolean
}

export function thrownOf(error: unknown): Thrown {
  const { code, errno } = error as NodeJS.ErrnoException
  return { message: messageOf(error), code, errno, explained: error instanceof BcastdError }
}

export const errorFrom = ({ message, code, errno, explained }: Thrown): Error =>
  explained ? new BcastdError(code as ErrorCode, message) : Object.assign(new Error(message), { code, errno })
