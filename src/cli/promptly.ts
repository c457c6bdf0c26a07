import { BcastdError } from '../content/errors.ts'

const PATIENCE_SECONDS = 15

/** For what a healthy daemon does at once. A frozen one still accepts connections, and would hang the command. */
export function promptly<Result>(work: () => Promise<Result>): Promise<Result> {
  const message = `the daemon has not answered in ${PATIENCE_SECONDS} s: check whether its process is frozen or overloaded`
  return new Promise((resolve, reject) => {
    setTimeout(() => reject(new BcastdError('failed', message)), PATIENCE_SECONDS * 1000).unref()
    work().then(resolve, reject)
  })
}
