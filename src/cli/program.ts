import { Command } from 'commander'
import { VERSION } from '../base/version.ts'
import { homePath } from './arguments.ts'
import { addCompletion } from './commands/completion.ts'
import { addDestroy } from './commands/destroy.ts'
import { addGet } from './commands/get.ts'
import { addInfo } from './commands/info.ts'
import { addLs } from './commands/ls.ts'
import { addPath } from './commands/path.ts'
import { addPeers } from './commands/peers.ts'
import { addPublish } from './commands/publish.ts'
import { addPush } from './commands/push.ts'
import { addRollout } from './commands/rollout.ts'
import { addSecret } from './commands/secret.ts'
import { addStart } from './commands/start.ts'
import { addStatus } from './commands/status.ts'
import { addStop } from './commands/stop.ts'
import { addTag } from './commands/tag.ts'
import { addUnpersist } from './commands/unpersist.ts'
import { addVerify } from './commands/verify.ts'
import { addWhere } from './commands/where.ts'
import { Context } from './context.ts'
import type { Interrupts } from './interrupts.ts'
import type { Output } from './output.ts'

const GROUPS = {
  'Run a node:': [addStart, addStop, addStatus, addPeers, addSecret],
  'Send and receive:': [addPublish, addGet, addPath, addLs, addInfo, addWhere],
  'Roll out:': [addTag, addPush, addRollout],
  'Look after it:': [addUnpersist, addDestroy, addVerify, addCompletion],
}

const FIRST_STEPS = `
First steps, on machines a and b:
  a$ bcastd start --detach
  b$ export BCASTD_SECRET=<what "bcastd secret" prints on a>
  b$ bcastd start --detach --bootstrap <the address that a printed>
  a$ bcastd publish file.bin
  b$ bcastd get broadcast_0

Exit codes:
  0 done   1 failed   2 wrong usage or settings   3 no daemon
  4 no such name   5 not reachable   6 no space   7 a local path`

export function createProgram(output: Output, interrupts: Interrupts): Context {
  const program = new Command('bcastd')
    .description('Send a file or a directory to a whole cluster in about the time of one copy.')
    .option('--home <dir>', "the node's identity, store and socket (or BCASTD_HOME)", homePath)
    .option('--config <file>', 'the settings file (default: config.toml in the home)')
    .option('--json', 'print the result as JSON')
    .version(VERSION, '-V, --version', 'print the version')
    .helpOption('-h, --help', 'show help')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .addHelpText('after', FIRST_STEPS)
    .exitOverride()
  const context = new Context({ program, output, interrupts })
  for (const [heading, commands] of Object.entries(GROUPS)) {
    program.commandsGroup(heading)
    for (const add of commands) add(context)
  }
  program.helpCommand('help [command]', "show a command's options and examples")
  return context
}
