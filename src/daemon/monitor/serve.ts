import type { Socket } from 'node:net'
import { Hono } from 'hono'
import { secureHeaders } from 'hono/secure-headers'
import { failureOf } from '../../api/failure.ts'
import { BcastdError, messageOf } from '../../base/errors.ts'
import { STATUSES } from '../control/statuses.ts'
import type { Audience } from '../fleet/hook-results.ts'
import { type App, close, listen } from '../listen.ts'
import type { Services } from '../services.ts'
import { waitingFor } from '../views.ts'
import { isOwnHost } from './hosts.ts'
import { createMetrics } from './metrics.ts'
import { isOwnUser } from './own-user.ts'
import html from './page/index.html?raw'
import script from './page/page.js?raw'
import { Snapshots } from './snapshots.ts'
import style from './page/page.css?raw'

const MAX_CONNECTIONS = 256
const SELF = ["'self'"]
const NONE = ["'none'"]

/** The read-only side of the daemon, for people and monitoring systems. It is served over TCP, to whoever connects. */
export async function serveMonitor(services: Services, where: { host: string; port: number }): Promise<void> {
  const server = await listen(monitorApp(services, where.host), where).catch((cause: unknown) => {
    const problem = `cannot serve the status page on ${where.host}:${where.port} (${messageOf(cause)})`
    throw new BcastdError('usage', `${problem}: choose another http.listen`, { cause })
  })
  server.maxConnections = MAX_CONNECTIONS
  services.shutdown.defer('status page', () => close(server))
}

/** Who may see what hooks have printed. A connection is looked up once. */
function audiences(rule: Services['settings']['http']['hookOutput']): (socket: Socket) => Promise<Audience> {
  const known = new WeakMap<Socket, Promise<boolean>>()
  return async (socket) => {
    if (rule !== 'owner') return { withOutput: rule === 'anyone' }
    if (!known.has(socket)) known.set(socket, isOwnUser(socket))
    return { withOutput: await known.get(socket)! }
  }
}

function monitorApp(services: Services, listenHost: string): App {
  const metrics = createMetrics(services)
  const snapshots = new Snapshots(services)
  const audienceOf = audiences(services.settings.http.hookOutput)
  const app: App = new Hono()
  app.onError((error, c) => {
    const failure = failureOf(error)
    return c.json(failure, STATUSES[failure.error.code])
  })
  app.use(
    secureHeaders({
      strictTransportSecurity: false,
      contentSecurityPolicy: {
        defaultSrc: NONE,
        scriptSrc: SELF,
        styleSrc: SELF,
        connectSrc: SELF,
        imgSrc: ['data:'],
        baseUri: NONE,
        formAction: NONE,
        frameAncestors: NONE,
        requireTrustedTypesFor: ["'script'"],
      },
    }),
  )

  // These three give only numbers and the followed tags' names, so they answer under whatever name a monitoring system uses.
  app.get('/healthz', (c) => c.text('ok\n'))
  app.get('/readyz', (c) => (waitingFor(services) ? c.text('not ready\n', 503) : c.text('ready\n')))
  app.get('/metrics', async (c) => c.body(await metrics.metrics(), 200, { 'content-type': metrics.contentType }))

  app.use(async (c, next) => {
    if (!isOwnHost(new URL(c.req.url).hostname, listenHost)) {
      throw new BcastdError('forbidden', "open the status page by IP address, or by this machine's own name")
    }
    c.header('cache-control', 'no-store')
    await next()
  })
  app.get('/', (c) => c.html(html))
  app.get('/page.js', (c) => c.body(script, 200, { 'content-type': 'text/javascript; charset=utf-8' }))
  app.get('/page.css', (c) => c.body(style, 200, { 'content-type': 'text/css; charset=utf-8' }))
  app.get('/overview.json', (c) => c.json(snapshots.overview()))
  app.get('/tags.json', async (c) => c.json(await snapshots.tags(await audienceOf(c.env.incoming.socket))))
  app.get('/pieces/:digest', async (c) =>
    c.json(await snapshots.pieceMap(c.req.param('digest'), await audienceOf(c.env.incoming.socket))),
  )
  for (const path of new Set(app.routes.flatMap(({ method, path }) => (method === 'GET' ? path : [])))) {
    const failure = failureOf(new BcastdError('usage', 'the status page takes only GET and HEAD'))
    app.all(path, (c) => c.json(failure, 405, { allow: 'GET, HEAD' }))
  }
  return app
}
