// Saves a small home, as this version writes it, for every later version to open.
// Usage: npm run build && npx tsx scripts/save-home.ts test/fixtures/homes/VERSION.tar.gz
import { execFileSync } from 'node:child_process'
import { existsSync, writeFileSync } from 'node:fs'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { Marker } from '../src/store/marker.ts'
import { FILE, PIECE_SIZE, TREE, VALUE } from '../test/compatibility/contents.ts'
import { startCluster } from '../test/support/cluster.ts'
import { writeTree } from '../test/support/samples.ts'

const [archive] = process.argv.slice(2)
if (!archive || existsSync(archive)) throw new Error('name a new archive: a saved home is never replaced')

await using cluster = await startCluster(1, { env: { BCASTD_PIECE_SIZE: String(PIECE_SIZE) } })
const [node] = cluster.nodes
const client = await node.client()
await client.publish(FILE, { filename: 'weights.bin', tag: 'prod' })
await client.publish(await writeTree(join(node.dir, 'model'), TREE), { tag: 'prod' })
await client.broadcast(VALUE)
await client.destroy((await client.publish(Buffer.from('a mistake'))).ref)
await node.stop()
const marker = new Marker(join(node.home, 'store'))
marker.write({ ...marker.read()!, home: '/var/lib/bcastd' }, { anew: true })

const anonymous = ['--owner=0', '--group=0', '--numeric-owner', '--sort=name', '--exclude=LOG*']
const tar = execFileSync('tar', ['--create', ...anonymous, '--directory', node.home, '.'])
// A few letters turn up by chance among the hashes and keys, and give nothing away.
for (const trace of [cluster.dir, hostname(), cluster.secret].filter(({ length }) => length >= 6)) {
  if (tar.includes(trace)) throw new Error(`the home mentions ${trace}`)
}
writeFileSync(archive, gzipSync(tar))
