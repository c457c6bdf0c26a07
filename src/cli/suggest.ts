import { ShellCompDirective } from '@bomb.sh/tab'
import type { Command } from 'commander'
import { connect } from '../client/connect.ts'
import type { Context } from './context.ts'

/** A stuck daemon must not hang the shell. */
const TIMEOUT_MS = 1000
const PATHS = /<(path|dir|file)>/

type Suggestion = [value: string, description?: string]

/**
 * Answers a completion script. The library's own answers always switch file names off, which `publish` needs,
 * and cannot wait for the daemon.
 */
export async function suggest({ program }: Context, words: string[]): Promise<void> {
  const typed = words.at(-1) ?? ''
  const found = await suggestionsAfter(program, words.slice(0, -1), typed)
  const lines = (found ?? []).filter(([value]) => value.startsWith(typed)).map((parts) => parts.join('\t'))
  const directive = ShellCompDirective[found ? 'ShellCompDirectiveNoFileComp' : 'ShellCompDirectiveDefault']
  process.stdout.write(`${[...lines, `:${directive}`].join('\n')}\n`)
}

/** Undefined leaves it to the shell to offer files. */
async function suggestionsAfter(program: Command, before: string[], typed: string): Promise<Suggestion[] | undefined> {
  const commands = program.createHelp().visibleCommands(program)
  const command = before.map((word) => commands.find((known) => known.name() === word)).find(Boolean)
  const options = [...(command?.options ?? []), ...program.options]
  const awaitingValue = (word?: string) =>
    options.find(({ required, long, short }) => required && word !== undefined && (word === long || word === short))
  const home = before.find((_, index) => before[index - 1] === '--home')

  const option = awaitingValue(before.at(-1))
  if (option?.name() === 'tag') return references(home, { names: false })
  if (option?.name() === 'base') return references(home, { names: true })
  if (option) return PATHS.test(option.flags) ? undefined : []
  if (typed.startsWith('-')) return options.map(({ long = '', description }) => [long, description])
  if (!command || command.name() === 'help') return commands.map((known) => [known.name(), known.summary()])

  const operands = before.filter((word, index) => !word.startsWith('-') && !awaitingValue(before[index - 1]))
  const argument = command.registeredArguments[operands.length - 1]
  if (!argument) return []
  if (argument.argChoices) return argument.argChoices.map((choice) => [choice])
  return argument.name() === 'path' ? undefined : references(home, { names: argument.name() === 'ref' })
}

async function references(home: string | undefined, { names }: { names: boolean }): Promise<Suggestion[]> {
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS)
    const cluster = await connect({ home, signal })
    const broadcasts = await cluster.list({ signal })
    return broadcasts.flatMap(({ name, tags }): Suggestion[] => [
      ...tags.map((tag): Suggestion => [tag, name]),
      ...(names ? [[name] satisfies Suggestion] : []),
    ])
  } catch {
    return []
  }
}
