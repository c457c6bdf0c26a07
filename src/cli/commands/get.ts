import { once } from 'node:events'
import { BcastdError } from '../../base/errors.ts'
import { onlyOption, REF_HELP, temporaryOption, waitOption } from '../arguments.ts'
import type { Context } from '../context.ts'

interface Flags {
  output?: string
  force?: boolean
  only?: string[]
  wait?: number
  bootstrap?: string[]
}

/** The path must not be printed after the bytes. */
const STANDARD_OUTPUT: unknown[] = ['-', '/dev/stdout']

export function addGet(context: Context): void {
  context
    .command('get <ref>', 'fetch a broadcast and write your own copy', {
      details: `Prints its path. The copy appears whole and verified, or not at all. ${REF_HELP}`,
      examples: [
        'bcastd get broadcast_3',
        "bcastd get prod -o /srv/model --only '*.json'",
        'bcastd get broadcast_3 -o - | tar x',
        'bcastd get prod --bootstrap 10.0.0.1:4770',
      ],
    })
    .option('-o, --output <path>', 'where to write it, or - for stdout (default: its published name)')
    .option('-f, --force', 'overwrite what is in the way')
    .addOption(onlyOption())
    .addOption(waitOption())
    .addOption(temporaryOption())
    .action((ref: string, flags: Flags) =>
      (STANDARD_OUTPUT.includes(flags.output) ? stream : save)(context, ref, flags),
    )
}

async function save(context: Context, ref: string, { bootstrap, ...options }: Flags): Promise<void> {
  const { output, signal } = context
  const cluster = await context.connect({ bootstrap, wait: options.wait })
  const onProgress = await output.progress(ref)
  const onNotice = (message: string) => output.notice(message)
  output.path(await cluster.get(ref, { ...options, signal, onProgress, onNotice }))
}

async function stream(context: Context, ref: string, { bootstrap, only, wait }: Flags): Promise<void> {
  const { output, signal } = context
  if (output.json) throw new BcastdError('usage', '--json and -o - both need standard output: leave one out')
  const cluster = await context.connect({ bootstrap, wait })
  // On one terminal, a bar would be drawn over the bytes.
  const onProgress = process.stdout.isTTY ? undefined : await output.progress(ref)
  for await (const chunk of cluster.read(ref, { only, wait, signal, onProgress })) {
    if (!process.stdout.write(chunk)) await once(process.stdout, 'drain', { signal })
  }
}
