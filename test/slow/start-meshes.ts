// Run inside a network namespace: starts meshes on the default listen address, and prints how each fared.
import { join } from 'node:path'
import { pino } from 'pino'
import { messageOf } from '../../src/base/errors.ts'
import { bareAddress } from '../../src/mesh/contacts.ts'
import { Mesh } from '../../src/mesh/mesh.ts'

const [folder, bootstraps] = process.argv.slice(2)
const shared = { secret: new Uint8Array(32), announce: [], labels: {}, temporary: false, recordLifetimeMs: 3_600_000 }
const meshes: Mesh[] = []
const outcomes: object[] = []

for (const [index, bootstrap] of (JSON.parse(bootstraps) as string[][]).entries()) {
  const logged: string[] = []
  const log = pino({}, { write: (line) => void logged.push(JSON.parse(line).msg) })
  const mesh = await Mesh.create({ log }, { ...shared, home: join(folder, String(index)), bootstrap })
  meshes.push(mesh)
  try {
    await mesh.start()
    await mesh.rejoined
    outcomes.push({ addresses: mesh.addresses.map(bareAddress), peers: mesh.peers().length, logged })
  } catch (error) {
    outcomes.push({ error: messageOf(error) })
  }
}
await Promise.all(meshes.map((mesh) => mesh.stop()))
console.log(JSON.stringify(outcomes))
