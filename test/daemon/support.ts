import { once } from 'node:events'
import { type IncomingMessage, request, type RequestOptions } from 'node:http'
import { buffer } from 'node:stream/consumers'
import type { Cluster } from '../../src/client/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { fingerprint } from '../support/samples.ts'

export const clientsOf = (nodes: TestNode[]): Promise<Cluster[]> => Promise.all(nodes.map((node) => node.client()))

export const contentOf = async (client: Cluster, ref: string): Promise<string> =>
  fingerprint(await buffer(client.read(ref)))

/** The broadcast as `ls` shows it on that node. */
export const copyOf = async (client: Cluster, name: string) =>
  (await client.list()).find((listed) => listed.name === name)

/** Sends a request as a program in another language would, and returns once the response begins. */
export async function open(options: RequestOptions, body?: string | Uint8Array): Promise<IncomingMessage> {
  const [response] = await once(request({ agent: false, ...options }).end(body), 'response')
  return response
}

export async function send(options: RequestOptions, body?: string | Uint8Array) {
  const response = await open(options, body)
  const bytes = await buffer(response)
  const { statusCode: status, headers } = response
  return { status, headers, bytes, text: bytes.toString(), json: () => JSON.parse(bytes.toString()) }
}

/** `line` is a method and a path, such as `GET /v1/status`. */
export function call(socketPath: string, line: string, body?: string | Uint8Array, headers?: Record<string, string>) {
  const [method, path] = line.split(' ')
  return send({ socketPath, method, path, headers }, body)
}
