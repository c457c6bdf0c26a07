// The command line is a client like any other. A file in commands/ parses one command's arguments and calls the library.
// `Context` owns the connection, `Output` what is printed, and `Interrupts` the signals. launch/ starts a daemon, and
// terminal/ draws tables and progress.
import { CommanderError } from 'commander'
import { BcastdError, EXIT_CODES } from '../base/errors.ts'
import { exactArguments } from './exact-arguments.ts'
import { Interrupted, Interrupts } from './interrupts.ts'
import { Output } from './output.ts'
import { createProgram } from './program.ts'

// Read before parsing, so that a mistake in the arguments is reported as JSON too.
const output = new Output({ json: process.argv.includes('--json') })
const context = createProgram(output, new Interrupts())
const { program, signal } = context

async function report(error: unknown): Promise<number> {
  if (error instanceof Interrupted) return error.exitCode
  if (!(error instanceof CommanderError)) return output.fail(error)
  if (error.exitCode === 0) return 0
  // With no command at all, the help has been shown.
  if (error.code === 'commander.help') return EXIT_CODES.usage
  const { hideSecrets } = await import('../settings/secret.ts')
  const mistake = error.message.replace(/^error: /, '').replaceAll('\n', ' ')
  const command = program.commands.find((known) => known.name() === program.args[0])
  const help = ['bcastd', command?.name(), '--help'].filter(Boolean).join(' ')
  return output.fail(new BcastdError('usage', `${hideSecrets(mistake)} (see "${help}")`))
}

async function run(): Promise<number> {
  try {
    await program.parseAsync(exactArguments(), { from: 'user' })
    const failure = await new Promise<Error | null | undefined>((resolve) => process.stdout.write('', resolve))
    if (failure) throw failure
    return 0
  } catch (error) {
    return await report(signal.aborted ? signal.reason : error)
  } finally {
    await context.close()
  }
}

void run().then((code) => context.interrupts.exit(code))
