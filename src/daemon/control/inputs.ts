// What requests may hold. Unknown fields are ignored, so that a newer client can talk to an older daemon.
import * as z from 'zod'
import { BcastdError } from '../../base/errors.ts'
import { isPlainName, rawFromText } from '../../content/raw-path.ts'

/** The longest that a timer can run: nearly 25 days. */
const MAX_WAIT_MS = 2 ** 31 - 1

/** In a query, where everything is text. */
const numeric = <Schema extends z.ZodType<unknown, number>>(schema: Schema) =>
  z.string().regex(z.regexes.number, 'expected a number').transform(Number).pipe(schema)

const count = z.int().nonnegative()
const ttlMs = z.number().positive()
const waitMs = z
  .number()
  .nonnegative()
  .transform((ms) => Math.min(ms, MAX_WAIT_MS))

export const waitQuery = z.object({ waitMs: numeric(waitMs).optional() })
export const statusQuery = z.object({ fingerprints: z.stringbool().optional() })
export const pieceQuery = z.object({ piece: numeric(count).optional() })
export const forceQuery = z.object({ force: z.stringbool().optional() })
export const rolloutQuery = z.object({ wait: z.stringbool().optional() })
export const uploadQuery = z.object({
  filename: z.string().transform(rawFromText).refine(isPlainName, 'expected a file name with no slash').optional(),
  kind: z.enum(['file', 'value']).default('file'),
  encoding: z
    .string()
    .regex(/^[\w.+/-]{0,64}$/, 'expected a short word such as json')
    .default(''),
  tag: z.string().optional(),
  base: z.string().optional(),
  replicas: numeric(count).optional(),
  ttlMs: numeric(ttlMs).optional(),
  allowEmpty: z.stringbool().optional(),
  size: numeric(count).optional(),
  sha256: z.hash('sha256', { error: 'expected 64 hex digits' }).toLowerCase().optional(),
})

export const publishBody = z.object({
  tag: z.string().optional(),
  base: z.string().optional(),
  replicas: count.optional(),
  ttlMs: ttlMs.optional(),
  allowEmpty: z.boolean().optional(),
})
export const draftBody = publishBody.extend({
  size: count,
  footprint: z.object({ bytes: count, inodes: count }).optional(),
})
export const fetchBody = z.object({
  only: z.array(z.string().max(4096)).max(1000).optional(),
  pin: z.boolean().optional(),
  manifestOnly: z.boolean().optional(),
  clientVerifies: z.boolean().optional(),
  waitMs: waitMs.optional(),
})
export const pushBody = z.object({
  to: z.record(z.string().max(256), z.string().max(256)).optional(),
  minReady: z.number().min(0).max(1).optional(),
})
export const unpersistBody = z.object({ everywhere: z.boolean().optional(), force: z.boolean().optional() })
export const tagBody = z.object({ ref: z.string() })
export const verifyBody = tagBody.partial()

export function check<Input>(schema: z.ZodType<Input>, given: unknown): Input {
  const result = schema.safeParse(given)
  if (result.success) return result.data
  const problems = result.error.issues.slice(0, 3).map(({ path, message }) => `${path.join('.') || 'body'}: ${message}`)
  throw new BcastdError('usage', `the request is not valid (${problems.join('; ')})`)
}
