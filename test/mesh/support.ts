import { once } from 'node:events'
import { connect, createServer, type AddressInfo, type Socket } from 'node:net'
import type { Mesh } from '../../src/mesh/mesh.ts'

export const { signal } = new AbortController()
export const empty = new Uint8Array()
export const patiently = { timeout: 30_000, interval: 20 }

export const idsOf = (nodes: { id: string }[]) => nodes.map(({ id }) => id).sort()
export const portOf = (mesh: Mesh) => Number(mesh.addresses[0].split('/')[4])
export const loopback = (port: number) => `/ip4/127.0.0.1/tcp/${port}`

/** A port that was free a moment ago, and so is closed. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address() as AddressInfo
  server.close()
  return port
}

/** A way to `mesh` that can stall, as a frozen peer's does, or break. */
export async function startRelay(mesh: Mesh) {
  const sockets = new Set<Socket>()
  const forward = (from: Socket, to: Socket) => {
    sockets.add(from)
    from.on('data', (bytes) => to.write(bytes))
    from.on('close', () => to.destroy())
    from.on('error', () => {})
  }
  const port = portOf(mesh)
  const server = createServer((near) => {
    const far = connect(port, '127.0.0.1')
    forward(near, far)
    forward(far, near)
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const cut = () => sockets.forEach((socket) => socket.destroy())
  const close = () => {
    server.close()
    cut()
  }
  return {
    address: loopback((server.address() as AddressInfo).port),
    stall: () => sockets.forEach((socket) => socket.pause()),
    resume: () => sockets.forEach((socket) => socket.resume()),
    cut,
    [Symbol.dispose]: close,
  }
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = []
  for await (const item of items) all.push(item)
  return all
}

/** Makes `mesh` hold these ids, as a store would. Deleting one from the result drops it. */
export function hold(mesh: Mesh, ids: string[]): Set<string> {
  const held = new Set(ids)
  async function* list() {
    yield* held
  }
  mesh.providers.source(list, (id) => held.has(id))
  return held
}
