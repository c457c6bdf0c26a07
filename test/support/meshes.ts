import { randomBytes } from 'node:crypto'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pino } from 'pino'
import { expect, vi } from 'vitest'
import { PIECE_PROTOCOL_VERSION } from '../../src/mesh/compatibility.ts'
import { Mesh, type MeshDependencies, type MeshOptions } from '../../src/mesh/mesh.ts'

export type TestMesh = Mesh & { /** The messages that it has logged. */ logged: string[] }

export interface AddOptions extends Partial<MeshOptions>, Pick<MeshDependencies, 'resolve'> {
  pieceProtocol?: number
  /** Runs between `create` and `start`, which is when handlers are registered. */
  prepare?(mesh: TestMesh): unknown
}

/** Meshes in this process, on 127.0.0.1, with one secret and a temporary home each. */
export class Meshes {
  readonly nodes: TestMesh[] = []
  readonly secret = randomBytes(32)
  readonly dir: string
  readonly #shared: AddOptions
  readonly #stopped = new Set<Mesh>()
  #homes = 0

  constructor(dir: string, shared: AddOptions) {
    this.dir = dir
    this.#shared = shared
  }

  /** Starts a node, by default through the first running one, and waits for its first round of dialling. */
  async add(given: AddOptions = {}): Promise<TestMesh> {
    const { prepare, resolve, pieceProtocol = PIECE_PROTOCOL_VERSION, ...options } = { ...this.#shared, ...given }
    const home = options.home ?? join(this.dir, `node-${this.#homes++}`)
    const logged: string[] = []
    const log = pino({}, { write: (line) => void logged.push(JSON.parse(line).msg) })
    const defaults = {
      secret: this.secret,
      bootstrap: this.#running()[0]?.addresses ?? [],
      listen: ['/ip4/127.0.0.1/tcp/0'],
      announce: [],
      labels: {},
      temporary: false,
      recordLifetimeMs: 3_600_000,
    }
    const mesh = Object.assign(await Mesh.create({ log, resolve }, { ...defaults, ...options, home }), { logged })
    this.nodes.push(mesh)
    await prepare?.(mesh)
    await mesh.start({ pieceProtocol })
    await mesh.rejoined
    return mesh
  }

  async stop(mesh: Mesh): Promise<void> {
    this.#stopped.add(mesh)
    await mesh.stop()
  }

  /** Waits until each running member is connected to all others, which holds for up to 21 of them. */
  async connected(): Promise<void> {
    const members = this.#running()
    const missing = () => members.flatMap((a) => members.filter((b) => a !== b && !a.peer(b.id))).length
    await vi.waitFor(() => expect(missing()).toBe(0), { timeout: 60_000, interval: 10 })
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.nodes.map((mesh) => mesh.stop()))
    await rm(this.dir, { recursive: true, force: true })
  }

  #running(): TestMesh[] {
    return this.nodes.filter((mesh) => !this.#stopped.has(mesh) && mesh.addresses.length > 0)
  }
}

/** `count` meshes that are all connected to each other. `options` apply to later ones too. */
export async function startMeshes(count: number, options: AddOptions = {}): Promise<Meshes> {
  const meshes = new Meshes(await mkdtemp(join(tmpdir(), 'bcastd-mesh-')), options)
  try {
    for (let started = 0; started < count; started++) await meshes.add()
    await meshes.connected()
    return meshes
  } catch (error) {
    await meshes[Symbol.asyncDispose]()
    throw error
  }
}
