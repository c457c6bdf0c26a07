import { createConnection } from 'node:net'
import { BcastdError, errnoOf } from '../base/errors.ts'
import { controlSocket, findHome, socketFor } from '../settings/paths.ts'
import { Cluster } from './cluster.ts'
import { Connection } from './connection.ts'
import type { ConnectOptions } from './options.ts'
import { daemonFrozen, isQueueFull } from './watchdog.ts'

/** Talks to a daemon that runs on this machine. */
export async function connect(options: ConnectOptions = {}): Promise<Cluster> {
  options.signal?.throwIfAborted()
  const socket = socketFor(options)
  const explainAbsence = (cause: unknown) => absence(socket, options.home, cause)
  await new Promise((resolve, reject) => {
    const probe = createConnection(socket, () => resolve(probe.destroy()))
    probe.on('error', (cause) => reject(explainAbsence(cause)))
  })
  return new Cluster({ connection: new Connection(socket, explainAbsence) }, options)
}

function absence(socket: string, givenHome: string | undefined, cause: unknown): BcastdError {
  if (isQueueFull(cause)) return daemonFrozen()
  if (errnoOf(cause) === 'EACCES') {
    const advice = "run as the daemon's user, or point BCASTD_SOCKET at the socket that socket.group opens"
    return new BcastdError('forbidden', `this user may not open ${socket}: ${advice}`, { cause })
  }
  const home = findHome(givenHome)
  const start = `bcastd start --detach${givenHome ? ` --home ${forShell(home)}` : ''}`
  const message =
    socket === controlSocket(home)
      ? `no daemon runs in ${home}: start one with "${start}"`
      : `no daemon listens on ${socket}: check the path, or start one with "bcastd start --detach"`
  return new BcastdError('no-daemon', message, { cause })
}

const forShell = (word: string): string => (/^[\w./:+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)
