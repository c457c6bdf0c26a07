import { checkTag } from '../../content/reference.ts'
import { parseSha256, parseSize } from '../../settings/units.ts'
import { duration, temporaryOption, wholeNumber } from '../arguments.ts'
import type { Context } from '../context.ts'
import { rolloutSummary } from '../terminal/rollout-table.ts'

interface Flags {
  tag?: string
  base?: string
  replicas?: number
  push?: boolean
  ttl?: number
  dereference?: boolean
  filename?: string
  size?: number
  sha256?: string
  allowEmpty?: boolean
  bootstrap?: string[]
}

export function addPublish(context: Context): void {
  context
    .command('publish <path>', 'snapshot a file, a directory or - for stdin', {
      details: 'Prints its new name. Nothing is sent until another node asks.',
      examples: [
        'bcastd publish file.bin',
        'bcastd publish ./model --tag prod --replicas 2 --push',
        'pg_dump shop | bcastd publish - --filename shop.sql --ttl 2h',
        'curl -f "$URL" | bcastd publish - --sha256 "$SUM" --tag prod',
        'bcastd publish ./model --tag prod --bootstrap 10.0.0.1:4770',
      ],
    })
    .option('--tag <tag>', 'point this tag at it, once its replicas exist', checkTag)
    .option('--base <ref>', "make its patch from this version (default: the tag's, else the last of its file name)")
    .option('--replicas <n>', 'return once this many other nodes keep a pinned copy', wholeNumber)
    .option('--push', 'then have every node fetch it, and wait until they have')
    .option('--ttl <duration>', 'destroy it after this long, unless a tag points at it', duration)
    .option('--dereference', 'copy what links out of the directory point at')
    .option('--filename <name>', 'what "bcastd get" calls it')
    .option('--size <size>', 'publish nothing unless the file or pipe has exactly this many bytes', parseSize)
    .option('--sha256 <hex>', 'publish nothing unless the file or pipe has this SHA-256', parseSha256)
    .option('--allow-empty', 'let content with no bytes take the tag')
    .addOption(temporaryOption())
    .action((path: string, flags: Flags) => publish(context, path, flags))
}

async function publish(context: Context, path: string, { push, bootstrap, ...options }: Flags): Promise<void> {
  const { output, signal } = context
  const cluster = await context.connect({ bootstrap })
  const draw = await output.progress('publishing')
  const began = performance.now()
  const published = await cluster.publish(path === '-' ? '/dev/stdin' : path, {
    ...(path === '-' && { filename: 'data' }),
    ...options,
    signal,
    onProgress: ({ copiedBytes, totalBytes }) =>
      draw?.({
        heldBytes: copiedBytes,
        totalBytes,
        bytesPerSecond: (copiedBytes * 1000) / (performance.now() - began),
      }),
    onNotice: (message) => output.notice(message),
  })
  // Before the push, so that the name is known even if that fails.
  output.result(published, () => [published.name])
  if (!push) return
  const live = await output.live()
  const nodes = await cluster.push(published.ref, { signal, onProgress: (event) => live?.rollout(event) })
  output.notice(rolloutSummary({ broadcast: published, nodes }))
}
