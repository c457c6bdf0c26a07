/**
 * A signal that follows some others and a deadline, for one piece of work. Unlike `AbortSignal.any`, it lets go of its
 * parents when disposed, and its deadline cannot be collected before it fires.
 */
export class Scope extends AbortController implements Disposable {
  readonly #cleanups: (() => void)[] = []

  constructor(parents: (AbortSignal | undefined)[], timeoutMs?: number) {
    super()
    for (const parent of parents) {
      const follow = () => this.abort(parent?.reason)
      if (parent?.aborted) follow()
      parent?.addEventListener('abort', follow)
      this.defer(() => parent?.removeEventListener('abort', follow))
    }
    if (timeoutMs === undefined) return
    const timer = setTimeout(() => this.abort(new DOMException('no answer in time', 'TimeoutError')), timeoutMs)
    this.defer(() => clearTimeout(timer))
  }

  /** Runs when the scope ends. */
  defer(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup)
  }

  [Symbol.dispose](): void {
    for (const cleanup of this.#cleanups.splice(0).reverse()) cleanup()
  }
}
