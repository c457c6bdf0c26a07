import { once } from 'node:events'
import { createServer, type Server, type ServerOptions } from 'node:http'
import { connect, type ListenOptions } from 'node:net'
import { getRequestListener, type HttpBindings } from '@hono/node-server'
import type { Hono } from 'hono'
import { noticeClose, oneAtATime } from './connections.ts'

export type App = Hono<{ Bindings: HttpBindings }>

export async function listen(app: App, where: ListenOptions, options: ServerOptions = {}): Promise<Server> {
  // By default the adapter replaces Request and Response for the whole program, which may not be ours.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false, autoCleanupIncoming: false })
  const server = createServer(
    options,
    oneAtATime((incoming, outgoing) => void listener(incoming, outgoing)),
  )
  server.on('connection', noticeClose)
  await once(server.listen({ ...where, exclusive: true }), 'listening')
  return server
}

export async function close(server: Server): Promise<void> {
  const closed = once(server.close(), 'close')
  server.closeAllConnections()
  await closed
}

/** Tells a live Unix socket from one that a killed process left behind. */
export function isListening(path: string): Promise<boolean> {
  const probe = connect(path)
  return once(probe, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => probe.destroy())
}
