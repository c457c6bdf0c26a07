/** Each way to fail, with the exit code that the command line gives it. */
export const EXIT_CODES = {
  failed: 1,
  closed: 1,
  forbidden: 1,
  refused: 1,
  invalid: 1,
  usage: 2,
  'no-daemon': 3,
  unknown: 4,
  destroyed: 4,
  ambiguous: 4,
  unreachable: 5,
  'no-space': 6,
  path: 7,
  content: 7,
} as const

export type ErrorCode = keyof typeof EXIT_CODES

/** A failure that a user can act on. Its message is one line that says what went wrong and what to do next. */
export class BcastdError extends Error {
  override readonly name = 'BcastdError'
  readonly code: ErrorCode

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }

  /** By name, because the command line and the parts that it loads later are bundled apart, each with this class. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    if (this !== BcastdError) return super[Symbol.hasInstance](value)
    return value instanceof Error && value.name === 'BcastdError'
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

/** The `ENOENT`-style code of a system error. */
export function errnoOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code
}

/** Node 20 knows a used-up disk quota only by its number. */
export const isOutOfSpace = (error: unknown): boolean =>
  ['ENOSPC', 'EDQUOT', 'Unknown system error -122'].includes(errnoOf(error) ?? '')
