import * as z from 'zod'
import { messageOf } from '../base/errors.ts'
import { checkTag } from '../content/reference.ts'
import { parseDialAddress, parseListenAddress } from './address.ts'
import { parseRate, parseSize } from './units.ts'
import * as values from './values.ts'

/** Reports what a reader throws as an issue, so that it is shown with the key it belongs to. */
function reporting<In, Out>(read: (value: In) => Out) {
  return (value: In, context: z.RefinementCtx): Out => {
    try {
      return read(value)
    } catch (error) {
      context.addIssue({ code: 'custom', message: messageOf(error) })
      return z.NEVER
    }
  }
}

const text = z
  .union([z.string(), z.number(), z.boolean()], 'expected a single value')
  .transform((value) => String(value).trim())

const scalar = <Out>(read: (text: string) => Out) => text.transform(reporting(read))

const oneOf = <const Word extends string>(words: Word[]) =>
  text
    .transform((word) => word.toLowerCase())
    .pipe(z.enum(words, `expected ${words.slice(0, -1).join(', ')} or ${words.at(-1)}`))

const addresses = (read: (text: string) => string) =>
  z
    .union([z.string(), z.array(z.string())], 'expected a list of addresses')
    .transform(reporting((value) => [value].flat().flatMap(values.splitList).map(read)))

const table = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.strictObject(shape, { error: ({ code }) => (code === 'invalid_type' ? 'expected a table' : undefined) }).partial()

const labels = z
  .union([z.string(), z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]))], 'expected KEY=VALUE pairs')
  .transform(
    reporting((value): Record<string, string> => {
      if (typeof value === 'string') return Object.fromEntries(value.split(',').map(values.splitPair))
      return Object.fromEntries(Object.entries(value).map(([key, label]) => [key, String(label)]))
    }),
  )

/** A list is a program and its arguments. One string is a line for the shell. */
const command = z
  .union(
    [z.string().min(1), z.array(z.string()).min(1)],
    'expected a command, or a list of a program and its arguments',
  )
  .transform((value) => (typeof value === 'string' ? ['/bin/sh', '-c', value] : value))

export const FOLLOW_KEYS = ['tag', 'link', 'check', 'exec', 'timeout']

/** `locate` makes paths absolute, since what they are relative to depends on where they were written. */
export function settingsSchema(locate: (path: string) => string) {
  const path = z.string('expected a path').min(1, 'expected a path').transform(locate)
  const rate = scalar((value) => values.readCap(value, parseRate))
  const follows = z.array(
    z.strictObject({
      tag: z.string('expected the tag to follow').transform(reporting(checkTag)),
      link: path.optional(),
      check: command.optional(),
      exec: command.optional(),
      timeout: scalar(values.readTimeLimit).optional(),
    }),
    'expected a list of tables: head each one [[follow]]',
  )
  return table({
    secret_file: path.refine((file) => !/\/[0-9a-f]{64}$/i.test(file), 'expected a path, not the secret itself'),
    bootstrap: addresses(parseDialAddress),
    listen: addresses(parseListenAddress),
    announce: addresses(parseDialAddress),
    piece_size: scalar(values.readPieceSize),
    stall_timeout: scalar(values.readPeriod),
    threads: scalar(values.readThreads),
    zone: text,
    labels,
    follow: z
      .custom<z.input<typeof follows> | string>()
      .transform(reporting((value) => (typeof value === 'string' ? values.readFollowList(value) : value)))
      .pipe(follows),
    store: table({
      dir: path,
      max_size: scalar((value) => values.readCap(value, parseSize)),
      cache_size: scalar(parseSize),
    }),
    limit: table({ upload: rate, download: rate }),
    lane: table({ enabled: scalar(values.readSwitch), port: scalar(values.readPort) }),
    dht: table({ record_lifetime: scalar(values.readPeriod) }),
    socket: table({ group: scalar(values.readGroup), path }),
    http: table({ listen: scalar(values.readHttpListen), hook_output: oneOf(['owner', 'anyone', 'nobody']) }),
    log: table({ level: oneOf(['debug', 'info', 'warn', 'error', 'silent']) }),
  })
}

export type WrittenSettings = z.input<ReturnType<typeof settingsSchema>>
/** What one source says: the flags, the environment or the file. */
export type Layer = z.output<ReturnType<typeof settingsSchema>>

/** Every key, dotted: `zone`, `store.max_size`. */
export const KEYS: string[] = Object.entries(settingsSchema(String).shape).flatMap(([key, optional]) => {
  const field = optional.unwrap()
  return field instanceof z.ZodObject ? Object.keys(field.shape).map((inner) => `${key}.${inner}`) : [key]
})
