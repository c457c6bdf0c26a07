import { chmod, chown, lstat, mkdir, rm } from 'node:fs/promises'
import type { Server } from 'node:http'
import { dirname } from 'node:path'
import { BcastdError, messageOf } from '../../base/errors.ts'
import { type App, close, isListening, listen } from '../listen.ts'
import type { Services } from '../services.ts'
import { controlApp } from './app.ts'

/** A transfer may take any time, and a client may keep its connection for as long as it likes. */
const NO_TIMEOUTS = { requestTimeout: 0, headersTimeout: 0, keepAliveTimeout: 0 }

/** So that the group cannot use up the daemon's descriptors and memory. */
const MAX_SHARED_CONNECTIONS = 4096

/** Opens the owner's socket, and the group's if there is a group. */
export async function serveControl(services: Services): Promise<void> {
  const { settings, shutdown } = services
  const { control, shared, groupId } = settings.socket
  if (groupId !== undefined) {
    await openSocket(controlApp(services, 'group'), shared, async (server) => {
      shutdown.defer('shared socket', () => close(server))
      server.maxConnections = MAX_SHARED_CONNECTIONS
      await chown(shared, -1, groupId)
      await chmod(shared, 0o660)
    })
  }
  // Its directory is private already, so no other user can connect before the mode is set.
  await openSocket(controlApp(services, 'owner'), control, async (server) => {
    // Last of all, so that whoever sees the socket gone can start another daemon in this home.
    shutdown.deferToEnd('control socket', () => close(server))
    await chmod(control, 0o600)
  })
}

async function openSocket(app: App, path: string, setUp: (server: Server) => Promise<void>): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o755 })
    const found = await lstat(path).catch(() => undefined)
    if (found?.isSocket() && !(await isListening(path))) await rm(path)
    await setUp(await listen(app, { path }, NO_TIMEOUTS))
  } catch (cause) {
    const advice = 'nothing else may be at that path, and this user must belong to any socket.group'
    throw new BcastdError('path', `cannot open the socket ${path} (${messageOf(cause)}): ${advice}`, { cause })
  }
}
