import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { Environment } from '../../src/settings/paths.ts'

export const LAUNCHER = fileURLToPath(new URL('../../bin/bcastd.cjs', import.meta.url))

export interface Outcome {
  /** Null if a signal ended it. */
  code: number | null
  signal: NodeJS.Signals | null
  stdout: string
  stderr: string
  /** Standard output, undecoded. */
  bytes: Buffer
}

export type Running = ChildProcessWithoutNullStreams & {
  finished: Promise<Outcome>
  /** What it has written to standard error so far. */
  messages(): string
}

/** This process's environment without its bcastd settings, and with the user's directories moved into `dir`. */
export function isolatedEnvironment(dir: string): Environment {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('BCASTD_'))),
    XDG_CONFIG_HOME: join(dir, 'xdg-config'),
    XDG_DATA_HOME: join(dir, 'xdg-data'),
    BCASTD_LISTEN: '/ip4/127.0.0.1/tcp/0',
  }
}

/** Starts the real command line, under a program such as `time` if `wrapper` has one. Its standard input stays open. */
export function spawnCommand(
  args: string[],
  options: { cwd: string; env: Environment; wrapper?: string[]; uid?: number; gid?: number },
): Running {
  const [program, ...words] = [...(options.wrapper ?? []), process.execPath, LAUNCHER, ...args]
  const child = spawn(program, words, options)
  const output: Buffer[] = []
  let stderr = ''
  child.stdout.on('data', (chunk: Buffer) => output.push(chunk))
  child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr += text))
  // A command may exit before it has read all that a test writes to it.
  child.stdin.on('error', () => {})
  const finished = once(child, 'close').then(([code, signal]): Outcome => {
    const bytes = Buffer.concat(output)
    return {
      code,
      signal,
      stderr,
      bytes,
      get stdout() {
        return bytes.toString()
      },
    }
  })
  return Object.assign(child, { finished, messages: () => stderr })
}
