import { randomBytes } from 'node:crypto'
import { copyFile, mkdir, readFile, stat, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { freePort } from '../support/cluster.ts'
import { startMeshes, type Meshes, type TestMesh } from '../support/meshes.ts'
import { empty, idsOf, loopback, patiently, portOf, signal, startRelay } from './support.ts'

describe('bootstrap', () => {
  test('a node learns each member and its profile through one address', async () => {
    await using meshes = await startMeshes(3)
    const late = await meshes.add({ zone: 'rack-1', labels: { gpu: 'h100' } })
    await meshes.connected()
    expect(meshes.nodes[2].peer(late.id)).toMatchObject({
      addresses: late.addresses,
      zone: 'rack-1',
      labels: { gpu: 'h100' },
      temporary: false,
      remoteHost: '127.0.0.1',
    })
    expect(meshes.nodes.map(({ isFounder }) => isFounder)).toEqual([true, false, false, false])
  })

  test('a node says what it waits for, and joins once that is up', async () => {
    await using meshes = await startMeshes(0)
    const address = loopback(await freePort())
    const early = await meshes.add({ bootstrap: [address] })
    expect(early.waitingFor).toContain(`cannot reach ${address}: nothing listens there`)
    expect(early.logged).toEqual([early.waitingFor])

    await meshes.add({ bootstrap: [], listen: [address] })
    await meshes.connected()
    expect(early.waitingFor).toBeUndefined()
  })

  test('names in the hosts file work', async () => {
    await using meshes = await startMeshes(1)
    const [first] = meshes.nodes
    const second = await meshes.add({ bootstrap: [`/dns4/localhost/tcp/${portOf(first)}/p2p/${first.id}`] })
    expect(idsOf(second.peers())).toEqual([first.id])
  })

  test('a name is resolved afresh each time, and all its addresses are tried', async () => {
    await using meshes = await startMeshes(1)
    let ips: string[] = []
    const bootstrap = [`/dns4/seeds.test/tcp/${portOf(meshes.nodes[0])}`]
    const node = await meshes.add({ bootstrap, resolve: async () => ips })
    expect(node.waitingFor).toContain('cannot resolve seeds.test')

    ips = Array.from({ length: 20 }, (_, index) => `127.0.0.${20 - index}`)
    await meshes.connected()
  })

  test('a fleet with one bootstrap name founds itself, and its islands merge', async () => {
    await using meshes = await startMeshes(0)
    const port = await freePort()
    const published: string[] = []
    const start = (ip: string) =>
      meshes.add({
        listen: [`/ip4/${ip}/tcp/${port}`],
        bootstrap: [`/dns4/fleet.test/tcp/${port}`],
        resolve: async () => [ip, ...published],
      })
    for (const island of [await start('127.0.0.1'), await start('127.0.0.2')]) {
      expect(island).toMatchObject({ isFounder: true, waitingFor: undefined, logged: [] })
      await meshes.add({ bootstrap: island.addresses })
    }
    published.push('127.0.0.1', '127.0.0.2')
    await meshes.connected()
  })

  test('a broken connection is made again', async () => {
    await using meshes = await startMeshes(1)
    const [first] = meshes.nodes
    using relay = await startRelay(first)
    const second = await meshes.add({ bootstrap: [relay.address] })
    const events: string[] = []
    second.on('gone', () => events.push('gone')).on('peer', () => events.push('peer'))
    relay.cut()
    await expect.poll(() => events, patiently).toEqual(['gone', 'peer'])
  })

  test('a wrong secret learns nothing, and is told how to carry the right one over', async () => {
    await using meshes = await startMeshes(1)
    const outsider = await meshes.add({ secret: randomBytes(32) })
    expect(outsider.waitingFor).toMatch(/secrets differ.*bcastd secret.*BCASTD_SECRET/)
    expect(outsider.logged).toEqual([outsider.waitingFor])
    expect([...outsider.peers(), ...meshes.nodes[0].peers()]).toEqual([])
  })
})

describe('the home', () => {
  test('a restarted node keeps its identity, and finds its peers with no bootstrap address', async () => {
    await using meshes = await startMeshes(3)
    const [first, second, third] = meshes.nodes
    await meshes.stop(first)
    await meshes.stop(third)
    const again = await meshes.add({ home: third.home, bootstrap: [] })
    expect(again.id).toBe(third.id)
    expect(idsOf(again.peers())).toEqual([second.id])
    expect((await stat(join(third.home, 'identity.json'))).mode & 0o777).toBe(0o600)
  })

  test('a damaged identity is refused and left alone, and a damaged list of peers is ignored', async () => {
    await using meshes = await startMeshes(0)
    await writeFile(join(meshes.dir, 'peers.json'), '{"version":1,"peers":[nu')
    const node = await meshes.add({ home: meshes.dir })
    expect(node.logged).toEqual([expect.stringContaining('ignored')])
    await meshes.stop(node)

    const path = join(meshes.dir, 'identity.json')
    await writeFile(path, '{"version":2}')
    await expect(meshes.add({ home: meshes.dir })).rejects.toThrow(`${path} is damaged or from a newer bcastd`)
    expect(await readFile(path, 'utf8')).toBe('{"version":2}')
  })

  async function copyHome(meshes: Meshes, original: TestMesh): Promise<string> {
    const home = join(meshes.dir, 'copy')
    await mkdir(home)
    await copyFile(join(original.home, 'identity.json'), join(home, 'identity.json'))
    return home
  }

  test.each(['the original', 'another node'])(
    'a copy that dials %s is told the cure, and harms nobody',
    async (via) => {
      await using meshes = await startMeshes(2)
      const [original, other] = meshes.nodes
      const gone: string[] = []
      other.on('gone', (id) => gone.push(id))
      original.onRequest('who', () => Buffer.from('original'))

      const bootstrap = (via === 'the original' ? original : other).addresses
      const copy = await meshes.add({ home: await copyHome(meshes, original), bootstrap })
      expect(copy.waitingFor).toMatch(/duplicate identity.*delete .*copy\/identity\.json/)
      expect(copy).toMatchObject({ isFounder: false, logged: [copy.waitingFor] })
      expect(Buffer.from(await other.request(original.id, 'who', empty, signal)).toString()).toBe('original')
      expect(gone).toEqual([])
    },
  )

  test('a node whose old connection never closed is not taken for a copy', async () => {
    await using meshes = await startMeshes(1)
    const [first] = meshes.nodes
    using relay = await startRelay(first)
    const crashed = await meshes.add({ bootstrap: [relay.address] })
    relay.stall()
    await meshes.stop(crashed)
    const again = await meshes.add({ home: crashed.home })
    expect(first.peer(again.id)?.addresses).toEqual(again.addresses)
    expect([...first.logged, ...again.logged]).toEqual([])
  })
})

describe('addresses', () => {
  test('a port in use is refused by name', async () => {
    await using meshes = await startMeshes(1)
    const address = loopback(portOf(meshes.nodes[0]))
    await expect(meshes.add({ listen: [address] })).rejects.toMatchObject({
      code: 'usage',
      message: `cannot listen on ${address}: the port is in use; choose another with --listen`,
    })
  })

  test('a node that announces a closed port is reached by the route that a peer saw', async () => {
    await using meshes = await startMeshes(1)
    const hidden = await meshes.add({ announce: [loopback(await freePort())] })
    const visitor = await meshes.add({ temporary: true })
    expect(await visitor.connect({ id: hidden.id, addresses: hidden.addresses }, signal)).toMatchObject({
      id: hidden.id,
    })
  })

  test('with no other route, the error names the address', async () => {
    await using meshes = await startMeshes(1)
    const address = loopback(await freePort())
    const hidden = await meshes.add({ bootstrap: [], announce: [address] })
    await expect(meshes.nodes[0].connect(hidden, signal)).rejects.toMatchObject({
      code: 'unreachable',
      message: `cannot reach ${hidden.id} at ${address}: nothing listens there`,
    })
    await expect(meshes.nodes[0].connect({ id: hidden.id, addresses: [] }, signal)).rejects.toMatchObject({
      code: 'unreachable',
    })
  })

  test('a temporary node listens nowhere and is never closest, but answers on its own connections', async () => {
    await using meshes = await startMeshes(2)
    const members = [...meshes.nodes]
    const visitor = await meshes.add({ temporary: true, prepare: (mesh) => mesh.onRequest('echo', (body) => body) })
    expect(visitor).toMatchObject({ addresses: [], listenHosts: [] })
    for (const node of meshes.nodes) expect((await node.closest(empty, 9, signal)).sort()).toEqual(idsOf(members))
    expect([...(await members[0].request(visitor.id, 'echo', Uint8Array.of(7), signal))]).toEqual([7])
  })
})
