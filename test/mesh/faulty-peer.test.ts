import { expect, test } from 'vitest'
import { checkContacts } from '../../src/mesh/contacts.ts'
import { CONTROL_PROTOCOL } from '../../src/mesh/control/sessions.ts'
import { startMeshes } from '../support/meshes.ts'
import { empty, patiently, signal } from './support.ts'

test.each([
  ['an oversized frame', [0x7f, 0xff, 0xff, 0xff]],
  ['a frame that does not parse', [0, 0, 0, 2, 0x1a, 0x7f]],
])('%s ends that connection and nothing else', async (_, bytes) => {
  await using meshes = await startMeshes(2, { prepare: (mesh) => mesh.onRequest('echo', (body) => body) })
  const [faulty, victim] = meshes.nodes
  const gone: string[] = []
  victim.on('gone', (id) => gone.push(id))
  const stream = await faulty.openStream(victim.id, CONTROL_PROTOCOL, signal)
  stream.send(Uint8Array.from(bytes))
  await expect.poll(() => gone, patiently).toEqual([faulty.id])

  const other = await meshes.add()
  await expect(other.request(victim.id, 'echo', empty, signal)).resolves.toHaveLength(0)
})

test('a dropped peer cannot come straight back', async () => {
  await using meshes = await startMeshes(2)
  const [node, faulty] = meshes.nodes
  node.drop(faulty.id, 'it sent a bad signature')
  await expect.poll(() => faulty.peers(), patiently).toEqual([])
  await expect(faulty.connect(node, signal)).rejects.toMatchObject({ code: 'unreachable' })
  expect(node.peers()).toEqual([])
  expect(node.logged).toEqual(['dropped a peer: it sent a bad signature'])
})

test('a peer’s list yields only real peer ids and TCP addresses', async () => {
  await using meshes = await startMeshes(1)
  const [{ id, addresses }] = meshes.nodes
  const listed = [
    { id, addresses: ['/unix/some.sock', 'nonsense', ...addresses, ...addresses] },
    { id: `12D3KooW${'0'.repeat(44)}`, addresses },
    { id: '', addresses },
  ]
  expect(checkContacts(listed)).toEqual([{ id, addresses }])
})
