// Listens on 0.0.0.0, so each case runs in a network namespace of its own, which ends with its process.
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { scratch } from '../support/samples.ts'

const ETHERNET = 'ip link add eth0 type veth peer name far0; ip link set far0 up; ip link set eth0 up'
const DOCKER = 'ip link add docker0 type veth peer name far1; ip link set far1 up; ip link set docker0 up'

/** Starts a node with default listen settings for each list of bootstrap addresses. */
async function startInNamespace(setup: string[], bootstraps: string[][]) {
  await using folder = await scratch()
  const script = ['set -e', 'ip link set lo up', ...setup, 'exec "$@"'].join('\n')
  const node = [process.execPath, '--import', 'tsx', 'test/slow/start-meshes.ts', folder.path]
  const args = ['--net', 'sh', '-c', script, 'sh', ...node, JSON.stringify(bootstraps)]
  return JSON.parse((await promisify(execFile)('unshare', args)).stdout)
}

test('a node announces its real interface, even in a public range, and not loopback or Docker’s bridge', async () => {
  const setup = [DOCKER, 'ip addr add 172.17.0.1/16 dev docker0', ETHERNET, 'ip addr add 11.0.0.5/24 dev eth0']
  expect(await startInNamespace(setup, [[]])).toMatchObject([{ addresses: ['/ip4/11.0.0.5/tcp/4770'] }])
})

test('if the default port is taken, a node with a bootstrap address moves and says so, and a founder fails', async () => {
  const [first, second, third] = await startInNamespace([], [[], ['/ip4/127.0.0.1/tcp/4770'], []])
  expect(first.addresses).toEqual(['/ip4/127.0.0.1/tcp/4770'])
  const port = second.addresses[0].split('/')[4]
  expect(second).toMatchObject({
    peers: 1,
    logged: [`/ip4/0.0.0.0/tcp/4770 is in use, so this node listens on port ${port}`],
  })
  expect(third.error).toContain('the port is in use')
})
