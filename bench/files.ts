import { mkdirSync, writeFileSync } from 'node:fs'
import { open, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { MIB } from '../src/content/limits.ts'
import { startCluster } from '../test/support/cluster.ts'
import { sample } from '../test/support/samples.ts'
import { curl, Laps, peakMemory, RUNS, shell, show, writeLarge } from './support.ts'

export async function commands() {
  await using cluster = await startCluster(2)
  const [origin, receiver] = cluster.nodes
  const laps = new Laps()
  for (let run = 0; run < 15; run++) {
    await laps.time('node -e 0', () => shell('exec "$1" -e 0', process.execPath))
    await laps.time('status', () => origin.json('status'))
    const { name } = await laps.time('publish, 1 KiB', () => origin.publish(sample(1024, run)))
    await laps.time('get, 1 KiB', () => receiver.get(name, '--force'))
    for (const command of [
      ['ls'],
      ['info', name],
      ['where', name],
      ['tag', 'latest', name],
      ['rollout', name],
      ['destroy', name, '--force'],
    ]) {
      await laps.time(command[0], () => receiver.json(...command))
    }
  }
  laps.show()
}

export async function large() {
  await using cluster = await startCluster([{}, {}, { env: { BCASTD_LANE_ENABLED: 'false' } }])
  const [origin, receiver, withoutLane] = cluster.nodes
  const [publisher, reader] = [await origin.client(), await receiver.client()]
  const file = await writeLarge(join(cluster.dir, 'large.bin'), 1024)
  const output = join(cluster.dir, 'output.bin')
  const laps = new Laps()
  for (let run = 0; run < RUNS; run++) {
    const publish = async (what: string, work) =>
      publisher.destroy((await laps.time(`publish 1 GiB, ${what}`, work)).name)
    await laps.time('cp and sync, 1 GiB', () => shell('cp "$1" "$2" && sync', file, output))
    await rm(output)
    await publish('command line', () => origin.json('publish', file))
    await publish('library', () => publisher.publish(file))
    await publish('HTTP', async () =>
      JSON.parse((await curl(origin, `-X POST -T ${file}`, 'broadcasts?filename=large.bin')).stdout),
    )

    const { name } = await publisher.publish(file)
    const fetch = async (what: string, work, node = receiver) => {
      await laps.time(`fetch 1 GiB, ${what}`, work)
      await node.json('unpersist', name)
      await rm(output, { force: true })
    }
    await fetch('path', () => receiver.json('path', name))
    await fetch('path with the lane off', () => withoutLane.json('path', name), withoutLane)
    await fetch('get', () => receiver.get(name, '-o', output))
    await fetch('library get', () => reader.get(name, { output }))
    await fetch('HTTP', () => curl(receiver, '-o /dev/null', `broadcasts/${name}/content`))
    await laps.time('path, already here', () => origin.json('path', name))
    await laps.time('get, 1 GiB already here', () => origin.get(name, '-o', output))
    await laps.time('verify, 1 GiB', () => origin.json('verify', name))
    await Promise.all([publisher.destroy(name), rm(output)])
  }
  laps.show()
  show(
    'peak memory: publisher, receiver, receiver without lane',
    cluster.nodes.map(({ pid }) => peakMemory(pid)).join(', '),
  )
}

export async function reuse() {
  await using cluster = await startCluster(2)
  const [origin, receiver] = cluster.nodes
  const file = await writeLarge(join(cluster.dir, 'model.bin'), 1024)
  await receiver.json('path', (await origin.json('publish', file)).name)
  const handle = await open(file, 'r+')
  const places = sample(400, 'places')
  for (let place = 0; place < 100; place++) {
    await handle.write(
      sample(Math.round((1024 * MIB) / 10_000), place),
      0,
      undefined,
      places.readUInt32LE(4 * place) % (1023 * MIB),
    )
  }
  await handle.close()

  const { name, size } = await origin.json('publish', file)
  const before = (await receiver.status()).receivedBytes
  const laps = new Laps()
  await laps.time('new version of 1 GiB, 1% rewritten in 100 places', () => receiver.json('path', name))
  laps.show()
  show('  share of it fetched', `${((100 * ((await receiver.status()).receivedBytes - before)) / size).toFixed(2)}%`)
}

export async function tree() {
  await using cluster = await startCluster(2)
  const [origin, receiver] = cluster.nodes
  const [source, unpacked] = [join(cluster.dir, 'tree'), join(cluster.dir, 'unpacked')]
  for (let index = 0; index < 50_000; index++) {
    if (index % 500 === 0) mkdirSync(join(source, `${index / 500}`), { recursive: true })
    writeFileSync(
      join(source, `${Math.floor(index / 500)}`, `file-${index}.json`),
      sample(200 + ((index * 37) % 8000), index),
    )
  }
  await shell('sync')
  const laps = new Laps()
  // Nothing is deleted between runs: ext4 is slow to create files where it has just deleted many.
  for (let run = 0; run < RUNS; run++) {
    const untar = 'mkdir "$2" && tar c -C "$1" . | tar x -C "$2" && sync'
    await laps.time('50,000 files: tar c | tar x && sync', () => shell(untar, source, unpacked + run))
    writeFileSync(join(source, '0', '0-shifts-every-piece'), sample(run + 1))
    const { name } = await laps.time('50,000 files: publish', () => origin.json('publish', source))
    await laps.time('50,000 files: path', () => receiver.json('path', name))
    await laps.time('50,000 files: get, already here', () => receiver.get(name, '-o', `${unpacked}-get${run}`))
    await shell('sync')
  }
  laps.show()
  show('peak memory: publisher, receiver', cluster.nodes.map(({ pid }) => peakMemory(pid)).join(', '))
}
