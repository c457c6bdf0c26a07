import { once } from 'node:events'
import { mkdtemp, writeFile } from 'node:fs/promises'
import { get, type IncomingMessage } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Fetched, Resolved, Status } from '../../src/api/types.ts'
import type { Cluster } from '../../src/client/cluster.ts'
import { controlSocket, type Environment } from '../../src/settings/paths.ts'
import { type Outcome, type Running, spawnCommand } from './command.ts'

const START_TIMEOUT_MS = 60_000

/** One real daemon on loopback, and the command line pointed at it. */
export class TestNode {
  /** Where its commands run. The home is not inside it. */
  readonly dir: string
  readonly home: string
  readonly socket: string
  readonly port: number
  /** For the daemon and its commands. A change reaches the daemon at the next restart. */
  readonly env: Environment
  /** Who runs the daemon and its commands, if not this process's user. */
  user?: { uid: number; gid: number }
  peerId = ''
  /** What its daemon is started under. It must `exec`, so that signals reach the daemon. */
  wrapper: string[] = []
  #daemon?: Running
  readonly #daemons: Running[] = []
  readonly #commands = new Set<Running>()
  readonly #clients: Cluster[] = []

  constructor(options: { dir: string; home: string; port: number; env: Environment }) {
    this.dir = options.dir
    this.home = options.home
    this.port = options.port
    this.socket = controlSocket(this.home)
    this.env = { ...options.env, BCASTD_HOME: this.home, BCASTD_LISTEN: `/ip4/127.0.0.1/tcp/${this.port}` }
  }

  get address(): string {
    return `/ip4/127.0.0.1/tcp/${this.port}/p2p/${this.peerId}`
  }

  get pid(): number | undefined {
    return this.#daemon?.pid
  }

  get running(): boolean {
    return this.#daemon?.exitCode === null && this.#daemon.signalCode === null
  }

  /** Everything the daemon has logged, across restarts. */
  log(): string {
    return this.#daemons.map((daemon) => daemon.messages()).join('')
  }

  /** With `ready: false`, returns as soon as the daemon answers. */
  async start({ ready = true, timeoutMs = START_TIMEOUT_MS } = {}): Promise<void> {
    this.#daemon = spawnCommand(['start'], { cwd: this.dir, env: this.env, wrapper: this.wrapper, ...this.user })
    this.#daemons.push(this.#daemon)
    const deadline = performance.now() + timeoutMs
    while (this.running && performance.now() < deadline) {
      const status = await this.status().catch(() => undefined)
      if (status && (status.ready || !ready)) {
        this.peerId = status.peerId
        return
      }
      await sleep(25)
    }
    throw new Error(`the daemon in ${this.home} did not become ready:\n${this.log()}`)
  }

  /** Asks the socket itself, which is cheap enough to poll. */
  async status(): Promise<Status> {
    const request = get({ socketPath: this.socket, path: '/v1/status', agent: false })
    const [response] = (await once(request, 'response')) as [IncomingMessage]
    if (response.statusCode !== 200) throw new Error(JSON.stringify(await json(response)))
    return (await json(response)) as Status
  }

  stop = (): Promise<Outcome | undefined> => this.#end('SIGTERM')
  kill = (): Promise<Outcome | undefined> => this.#end('SIGKILL')
  freeze = (): void => void this.#daemon?.kill('SIGSTOP')
  thaw = (): void => void this.#daemon?.kill('SIGCONT')

  async #end(signal: NodeJS.Signals): Promise<Outcome | undefined> {
    this.#daemon?.kill(signal)
    this.thaw()
    return this.#daemon?.finished
  }

  /** Stops it if it runs, then starts it in the same home and on the same port. */
  async restart(options: { env?: Environment; ready?: boolean } = {}): Promise<void> {
    await this.stop()
    Object.assign(this.env, options.env)
    await this.start(options)
  }

  spawn(...args: string[]): Running {
    const command = spawnCommand(args, { cwd: this.dir, env: this.env, ...this.user })
    this.#commands.add(command)
    command.once('close', () => this.#commands.delete(command))
    return command
  }

  run(...args: string[]): Promise<Outcome> {
    const command = this.spawn(...args)
    command.stdin.end()
    return command.finished
  }

  async #succeed(...args: string[]): Promise<Outcome> {
    const outcome = await this.run(...args)
    if (outcome.code === 0) return outcome
    throw new Error(`bcastd ${args.join(' ')} exited with ${outcome.code ?? outcome.signal}: ${outcome.stderr}`)
  }

  /** The result of a command that must succeed. */
  async json<Result = any>(...args: string[]): Promise<Result> {
    return JSON.parse((await this.#succeed('--json', ...args)).stdout)
  }

  /** Publishes the bytes as a file called sample.bin. */
  async publish(bytes: Uint8Array | string, ...flags: string[]): Promise<Resolved> {
    const source = join(await mkdtemp(`${this.dir}-source-`), 'sample.bin')
    await writeFile(source, bytes)
    return this.json('publish', source, ...flags)
  }

  /** Fetches it into `dir`, or where the flags say. */
  get(ref: string, ...flags: string[]): Promise<Fetched> {
    return this.json('get', ref, ...flags)
  }

  async read(ref: string, ...flags: string[]): Promise<Buffer> {
    return (await this.#succeed('get', ref, '-o', '-', ...flags)).bytes
  }

  /** The library, connected to this daemon. It is closed with the cluster. */
  async client(options: { cacheSize?: number } = {}): Promise<Cluster> {
    const { connect } = await import('../../src/client/connect.ts')
    const client = await connect({ home: this.home, ...options })
    this.#clients.push(client)
    return client
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const commands = [...this.#commands]
    for (const command of commands) command.kill('SIGKILL')
    await Promise.all([this.kill(), ...commands.map((command) => command.finished)])
    await Promise.allSettled(this.#clients.map((client) => client.close()))
  }
}
