import type { ErrorCode } from '../../base/errors.ts'

export const STATUSES = {
  usage: 400,
  forbidden: 403,
  unknown: 404,
  path: 404,
  ambiguous: 409,
  refused: 409,
  destroyed: 410,
  invalid: 422,
  content: 422,
  failed: 500,
  closed: 503,
  'no-daemon': 503,
  unreachable: 503,
  'no-space': 507,
} as const satisfies Record<ErrorCode, number>
