import type { Context } from '../context.ts'

export function addSecret(context: Context): void {
  context
    .command('secret', 'print the cluster secret', {
      details: 'Whoever has it is a member. The first "bcastd start" of a cluster makes it. Needs no daemon.',
      examples: ['export BCASTD_SECRET=$(ssh first-node bcastd secret)', 'bcastd secret --new'],
    })
    .option('--new', 'print a fresh secret instead, and save it nowhere')
    .action(async (flags: { new?: boolean }) => {
      const { formatSecret, loadSecret, newSecret } = await import('../../settings/secret.ts')
      const { loadSettings } = await import('../../settings/load.ts')
      const secret = formatSecret(flags.new ? newSecret() : loadSecret(loadSettings(context.place), process.env))
      context.output.result({ secret }, () => [secret])
    })
}
