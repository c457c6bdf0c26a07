import { type ChildProcess, spawn } from 'node:child_process'
import { closeSync, mkdirSync, openSync } from 'node:fs'
import { join } from 'node:path'
import { errorOf } from '../../api/failure.ts'
import type { ErrorBody, Status } from '../../api/types.ts'
import { BcastdError, errnoOf } from '../../base/errors.ts'
import { connect } from '../../client/connect.ts'
import { loadSettings } from '../../settings/load.ts'
import type { Settings } from '../../settings/settings.ts'
import type { Context } from '../context.ts'
import { waitUntilReady } from '../wait-until-ready.ts'
import { howToJoin } from './how-to-join.ts'

/** What the daemon's process tells the one that launched it. */
export type LaunchReport = { started: true } | ErrorBody

type Flags = Partial<Record<'home' | 'config', string> & Record<'bootstrap' | 'listen' | 'announce', string[]>>

const DEFAULT_PORT = /\/tcp\/4770(\/|$)/

export async function startDetached(context: Context, flags: Flags, waitMs: number): Promise<void> {
  const { output, signal } = context
  const settings = loadSettings(flags)
  const logFile = join(settings.home, 'daemon.log')
  context.interrupts.catchSignals()
  const daemon = launch({ ...flags, home: settings.home }, logFile)
  // Whoever interrupts a start expects no daemon to be left behind.
  signal.addEventListener('abort', () => daemon.kill())
  await started(daemon, logFile)

  const cluster = await connect({ home: settings.home })
  const status = await waitUntilReady(cluster, { waitMs, signal })
  if (!status.ready) {
    const next = `the daemon (pid ${status.pid}) keeps trying: see "bcastd status", or end it with "bcastd stop"`
    throw new BcastdError('unreachable', `not joined: ${status.waitingFor ?? 'no member has answered'}; ${next}`)
  }
  output.result({ ...status, logFile }, () => status.addresses.slice(0, 1))
  if (!output.json) output.notice(...describe(status, settings, logFile))
}

function launch(flags: Flags & { home: string }, logFile: string): ChildProcess {
  const args = Object.entries(flags).flatMap(([flag, value]) => [value ?? []].flat().map((one) => `--${flag}=${one}`))
  const log = openLog(flags.home, logFile)
  const daemon = spawn(process.execPath, [...process.execArgv, process.argv[1]!, 'start', ...args], {
    detached: true,
    stdio: ['ignore', log, log, 'ipc'],
  })
  closeSync(log)
  return daemon
}

function openLog(home: string, logFile: string): number {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 })
    return openSync(logFile, 'a', 0o600)
  } catch (error) {
    throw new BcastdError('path', `cannot write to the home ${home} (${errnoOf(error)}): choose another with --home`)
  }
}

function started(daemon: ChildProcess, logFile: string): Promise<void> {
  return new Promise((resolve, reject) => {
    daemon.once('error', reject)
    daemon.once('message', (report: LaunchReport) => ('error' in report ? reject(errorOf(report)) : resolve()))
    daemon.once('close', (code, signal) =>
      reject(
        new BcastdError('failed', `the daemon ended while starting (${signal ?? `exit ${code}`}): see ${logFile}`),
      ),
    )
  })
}

function describe(status: Status, settings: Settings, logFile: string): string[] {
  const moved = !settings.listen && settings.announce.length === 0 && !DEFAULT_PORT.test(status.addresses[0] ?? '')
  return [
    `The daemon is ready. Its pid is ${status.pid} and its log is ${logFile}`,
    ...(moved ? ['Port 4770 is in use, so it took a free one.'] : []),
    ...howToJoin(status, settings),
  ]
}
