import { randomBytes, randomInt } from 'node:crypto'
import { mkdir, writeFile } from 'node:fs/promises'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFailed, TestRunner } from 'vitest'
import type { Environment } from '../../src/settings/paths.ts'
import { isolatedEnvironment } from './command.ts'
import { TestNode } from './node.ts'
import { type Scratch, scratch } from './samples.ts'

export interface NodeOptions {
  env?: Environment
  /** The text of its config.toml. */
  config?: string
  /** Whom it joins through. Default: the first node that runs. With `[]` it founds a cluster. */
  bootstrap?: (TestNode | string)[]
  /** With false, do not wait until it has joined. */
  ready?: boolean
}

const portsTaken = new Set<number>()

/** Below the range that the kernel hands to outgoing connections, so it is still free when a node restarts. */
export async function freePort(): Promise<number> {
  const port = randomInt(10_000, 32_000)
  if (portsTaken.has(port)) return freePort()
  portsTaken.add(port)
  const isFree = await new Promise<boolean>((resolve) => {
    const server = createServer().once('error', () => resolve(false))
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)))
  })
  return isFree ? port : freePort()
}

export class TestCluster {
  readonly nodes: TestNode[] = []
  readonly secret = randomBytes(32).toString('hex')
  readonly dir: string
  /** What every node starts from: the secret, private XDG directories, and the cluster's own variables. */
  readonly env: Environment
  readonly #scratch: Scratch

  constructor(directory: Scratch, env: Environment = {}) {
    this.#scratch = directory
    this.dir = directory.path
    this.env = { ...isolatedEnvironment(this.dir), BCASTD_SECRET: this.secret, ...env }
  }

  async add(options: NodeOptions = {}): Promise<TestNode> {
    const node = await this.prepare(options)
    await node.start(options)
    return node
  }

  /** A node whose daemon has not been started, for tests that start it themselves or need none. */
  async prepare({ env, config, bootstrap }: NodeOptions = {}): Promise<TestNode> {
    const port = await freePort()
    const through = bootstrap ?? this.nodes.filter((node) => node.running && node.peerId).slice(0, 1)
    const addresses = through.map((member) => (typeof member === 'string' ? member : member.address))
    const root = join(this.dir, `node${this.nodes.length}`)
    const node = new TestNode({
      dir: join(root, 'work'),
      home: join(root, 'home'),
      port,
      env: { BCASTD_BOOTSTRAP: addresses.join(','), ...this.env, ...env },
    })
    this.nodes.push(node)
    await mkdir(node.dir, { recursive: true })
    if (config !== undefined) {
      await mkdir(node.home, { mode: 0o700 })
      await writeFile(join(node.home, 'config.toml'), config)
    }
    return node
  }

  showLogs(): void {
    for (const [index, node] of this.nodes.entries()) {
      console.error(`--- node${index} ${node.peerId}\n${node.log().split('\n').slice(-40).join('\n')}`)
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.nodes.map((node) => node[Symbol.asyncDispose]()))
    await this.#scratch[Symbol.asyncDispose]()
  }
}

/** Starts `size` daemons, or one for each set of options. The first founds the cluster and the rest join at once. */
export async function startCluster(size: number | NodeOptions[], { env }: { env?: Environment } = {}) {
  const cluster = new TestCluster(await scratch(), env)
  if (TestRunner.getCurrentTest()) {
    // A test that times out never leaves its scope, so its daemons are ended here.
    onTestFailed(async () => {
      cluster.showLogs()
      await cluster[Symbol.asyncDispose]()
    })
  }
  const [founder, ...joiners] = typeof size === 'number' ? Array.from({ length: size }, (): NodeOptions => ({})) : size
  try {
    if (founder) await cluster.add(founder)
    const starts = []
    for (const options of joiners) starts.push({ node: await cluster.prepare(options), options })
    await Promise.all(starts.map(({ node, options }) => node.start(options)))
  } catch (error) {
    await cluster[Symbol.asyncDispose]()
    throw error
  }
  return cluster
}

/** A cluster that all the tests of a file share. Its daemons run from just before the first to just after the last. */
export async function clusterOfFile(size: number, { env }: { env?: Environment } = {}): Promise<TestCluster> {
  const cluster = new TestCluster(await scratch(), env)
  const { port } = await cluster.prepare()
  while (cluster.nodes.length < size) await cluster.prepare({ bootstrap: [`127.0.0.1:${port}`] })
  beforeAll(async () => {
    for (const node of cluster.nodes) await node.start()
  })
  afterAll(() => cluster[Symbol.asyncDispose]())
  return cluster
}

/** Waits until each of up to 21 nodes is connected to all the others. */
export async function untilConnected(nodes: TestNode[]): Promise<void> {
  for (const node of nodes) await expect.poll(async () => (await node.status()).peers).toBe(nodes.length - 1)
}
