import { Argument } from 'commander'
import type { Context } from '../context.ts'

export function addCompletion(context: Context): void {
  context
    .command('completion', 'print a completion script for your shell', {
      details: 'It completes commands and options, and names and tags while the daemon runs.',
      examples: [
        'source <(bcastd completion bash)     # in ~/.bashrc; needs bash-completion',
        'source <(bcastd completion zsh)      # in ~/.zshrc, after compinit',
        'bcastd completion fish > ~/.config/fish/completions/bcastd.fish',
      ],
    })
    .addArgument(new Argument('<shell>', 'which shell').choices(['bash', 'zsh', 'fish']))
    .action(async (shell: string) => {
      const { script } = await import('@bomb.sh/tab')
      script(shell, 'bcastd', 'bcastd')
      // As the library registers it, bash never falls back to file names.
      if (shell === 'bash') console.log('compopt -o default bcastd')
    })

  // The scripts call this with the words typed so far.
  context.program.command('complete [words...]', { hidden: true }).action(async (words: string[]) => {
    const { suggest } = await import('../suggest.ts')
    await suggest(context, words)
  })
}
