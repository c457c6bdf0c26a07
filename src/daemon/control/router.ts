import type { HttpBindings } from '@hono/node-server'
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response'
import type { Context } from 'hono'
import { BcastdError } from '../../base/errors.ts'
import type { App } from '../listen.ts'
import type { Parts } from '../parts.ts'
import { Exchange, HttpError } from './exchange.ts'
import { checkPreconditions } from './preconditions.ts'

export type Role = 'owner' | 'group'

/** What it returns is sent as JSON, unless it has begun a response of its own. */
type Handler = (exchange: Exchange) => unknown
type Method = 'GET' | 'POST' | 'PUT' | 'DELETE' | 'ALL'

type Deps = Pick<Parts, 'log' | 'shutdown' | 'catalog'>

/** Adds routes to an app. Each must say who may use it, so none reaches the shared socket by oversight. */
export class Router {
  readonly role: Role
  readonly #deps: Deps
  readonly #app: App
  /** By path, and then by method. */
  readonly #handlers = new Map<string, Map<string, Handler>>()

  constructor(deps: Deps, { app, role }: { app: App; role: Role }) {
    this.#deps = deps
    this.#app = app
    this.role = role
  }

  anyone(method: Method, path: string, handler: Handler): void {
    this.#add(method, path, method === 'ALL' ? handler : unconditional(handler))
  }

  /** A GET for anyone, whose handler has an ETag and checks preconditions against it. */
  conditional(path: string, handler: Handler): void {
    this.#add('GET', path, handler)
  }

  ownerOnly(method: Method, path: string, handler: Handler): void {
    this.anyone(method, path, this.role === 'owner' ? handler : forbid)
  }

  #add(method: Method, path: string, handler: Handler): void {
    const handlers = this.#handlers.get(path) ?? new Map<string, Handler>()
    if (handlers.size === 0) this.#app.all(path, (context) => this.#handle(context, handlers))
    this.#handlers.set(path, handlers.set(method, handler))
    if (method === 'GET') handlers.set('HEAD', handler)
  }

  async #handle(context: Context<{ Bindings: HttpBindings }>, handlers: Map<string, Handler>): Promise<Response> {
    const exchange = new Exchange(this.#deps, context)
    try {
      exchange.signal.throwIfAborted()
      const { method = '' } = exchange.incoming
      const handler = handlers.get(method) ?? handlers.get('ALL')
      if (!handler) {
        const allow = [...handlers.keys()].join(', ')
        throw new HttpError(405, `this path takes ${allow}, and not ${method}`, { allow })
      }
      exchange.finish(await handler(exchange))
    } catch (error) {
      exchange.fail(error)
    }
    return RESPONSE_ALREADY_SENT
  }
}

/** For what has no ETag. A client that counts on a condition must not see its change made regardless. */
function unconditional(handler: Handler): Handler {
  return (exchange) => {
    const { headers, method } = exchange.incoming
    const verdict = checkPreconditions(headers)
    if (verdict === 'met' || (verdict === 'not-modified' && (method === 'GET' || method === 'HEAD')))
      return handler(exchange)
    throw new HttpError(412, 'only content has an ETag: send this request without If-Match and If-None-Match')
  }
}

function forbid(): never {
  throw new BcastdError('forbidden', "the shared socket can only look and fetch: do this as the daemon's own user")
}
