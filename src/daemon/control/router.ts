import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response'
import { BcastdError } from '../../content/errors.ts'
import type { App } from '../listen.ts'
import type { Parts } from '../parts.ts'
import { Exchange } from './exchange.ts'

export type Role = 'owner' | 'group'

/** What it returns is sent as JSON, unless it has begun a response of its own. */
type Handler = (exchange: Exchange) => unknown
type Method = 'GET' | 'POST' | 'PUT' | 'DELETE' | 'ALL'

/** Adds routes to an app. Each must say who may use it, so none reaches the shared socket by oversight. */
export class Router {
  readonly role: Role
  readonly #parts: Parts
  readonly #app: App

  constructor(parts: Parts, { app, role }: { app: App; role: Role }) {
    this.#parts = parts
    this.#app = app
    this.role = role
  }

  anyone(method: Method, path: string, handler: Handler): void {
    this.#app.on(method, path, async (context) => {
      const exchange = new Exchange(this.#parts, context)
      try {
        exchange.signal.throwIfAborted()
        exchange.finish(await handler(exchange))
      } catch (error) {
        exchange.fail(error)
      }
      return RESPONSE_ALREADY_SENT
    })
  }

  ownerOnly(method: Method, path: string, handler: Handler): void {
    this.anyone(method, path, this.role === 'owner' ? handler : forbid)
  }
}

function forbid(): never {
  throw new BcastdError('forbidden', "the shared socket can only look and fetch: do this as the daemon's own user")
}
