import { onlyOption, REF_HELP, waitOption } from '../arguments.ts'
import type { Context } from '../context.ts'

export function addPath(context: Context): void {
  context
    .command('path <ref>', 'fetch a broadcast and print its place in the store', {
      details: `No copy is made. It is read-only, and stays until "bcastd unpersist". ${REF_HELP}`,
      examples: ['serve --model "$(bcastd path prod)"'],
    })
    .addOption(onlyOption())
    .addOption(waitOption())
    .action(async (ref: string, flags: { only?: string[]; wait?: number }) => {
      const { output, signal } = context
      const cluster = await context.connect()
      output.path(await cluster.path(ref, { ...flags, signal, onProgress: await output.progress(ref) }))
    })
}
