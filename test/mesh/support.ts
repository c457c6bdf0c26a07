import { setMaxListeners } from 'node:events'
import type { Mesh } from '../../src/mesh/mesh.ts'
import { relayTo } from '../support/relay.ts'

export const { signal } = new AbortController()
setMaxListeners(0, signal)
export const empty = new Uint8Array()
export const patiently = { timeout: 30_000, interval: 20 }

export const idsOf = (nodes: { id: string }[]) => nodes.map(({ id }) => id).sort()
export const portOf = (mesh: Mesh) => Number(mesh.addresses[0].split('/')[4])
export const loopback = (port: number) => `/ip4/127.0.0.1/tcp/${port}`

export const startRelay = (mesh: Mesh) => relayTo(portOf(mesh))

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
