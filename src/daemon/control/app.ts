import { Hono } from 'hono'
import { BcastdError } from '../../base/errors.ts'
import type { App } from '../listen.ts'
import type { Services } from '../services.ts'
import { type Role, Router } from './router.ts'
import { broadcastRoutes } from './routes/broadcasts.ts'
import { contentRoutes } from './routes/content.ts'
import { fleetRoutes } from './routes/fleet.ts'
import { hashRoutes } from './routes/hashes.ts'
import { nodeRoutes } from './routes/node.ts'
import { publishRoutes } from './routes/publish.ts'
import { tagRoutes } from './routes/tags.ts'

/** The control API, as one role may use it. */
export function controlApp(services: Services, role: Role): App {
  const app: App = new Hono()
  const router = new Router(services, { app, role })
  for (const addRoutes of [
    nodeRoutes,
    broadcastRoutes,
    contentRoutes,
    hashRoutes,
    publishRoutes,
    fleetRoutes,
    tagRoutes,
  ]) {
    addRoutes(router, services)
  }
  router.anyone('ALL', '*', () => {
    throw new BcastdError('usage', 'this daemon has no such request: docs/http-api.md lists them')
  })
  return app
}
