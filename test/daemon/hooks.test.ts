import { readFileSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { startCluster } from '../support/cluster.ts'

const read = (path: string) => readFile(path, 'utf8').catch(() => '')

function isRunning(pid: number): boolean {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return false
  }
}

/**
 * A follower whose hook runs `work` for the version "bad", which must start a process in the background. Every run first
 * writes to the journal whether the last such process is still there.
 */
async function startFollower(work: string, afterwards = 'wait') {
  const cluster = await startCluster(0)
  const [journal, pidFile] = ['journal', 'pid'].map((name) => join(cluster.dir, name))
  const script = `
    version=$(cat "$BCASTD_FOLLOW_PATH")
    grep -qs ') [^Z] ' /proc/$(cat ${pidFile} || echo none)/stat && echo "$version beside an earlier one" >> ${journal} || echo $version >> ${journal}
    [ $version = bad ] || exit 0
    ${work}
    echo $! > ${pidFile}
    ${afterwards}`
  const node = await cluster.add({ env: { BCASTD_FOLLOW: JSON.stringify([{ tag: 'prod', exec: script }]) } })
  const client = await node.client()
  const ran = (...versions: string[]) => expect.poll(() => read(journal)).toBe(`${versions.join('\n')}\n`)
  await client.publish(Buffer.from('good'), { tag: 'prod' })
  await ran('good')
  await client.publish(Buffer.from('bad'), { tag: 'prod' })
  await expect.poll(() => read(pidFile)).not.toBe('')
  const worker = Number(await read(pidFile))
  onTestFinished(() => {
    if (isRunning(worker)) process.kill(worker, 'SIGKILL')
  })
  return { node, client, ran, worker, [Symbol.asyncDispose]: () => cluster[Symbol.asyncDispose]() }
}

test.for([
  ['a child', 'sleep 60 &', 'wait'],
  ['a child that ignores SIGTERM', 'trap "" TERM; sleep 60 &', 'wait'],
  ['what a finished hook left in the background', 'sleep 60 &', 'exit'],
])("%s has ended before the rollback's hook starts", async ([, work, afterwards]) => {
  await using follower = await startFollower(work, afterwards)
  await follower.client.rollback('prod')
  await follower.ran('good', 'bad', 'good')
})

test('a stop ends all of a hook, which runs again at the next start', async () => {
  await using follower = await startFollower('trap "" TERM; sleep 60 &')
  await follower.node.stop()
  expect(isRunning(follower.worker)).toBe(false)
  await follower.node.start()
  await follower.ran('good', 'bad', 'bad')
  await follower.node.stop()
})

test('a hook that a crash left behind has ended before it runs again', async () => {
  await using follower = await startFollower('env -i sleep 60 &')
  await follower.node.kill()
  await follower.node.start()
  await follower.ran('good', 'bad', 'bad')
  await follower.node.stop()
})

test('a hook that a crash left behind is ended though its tag is no longer followed', async () => {
  await using follower = await startFollower('sleep 60 &')
  await follower.node.kill()
  await follower.node.restart({ env: { BCASTD_FOLLOW: '' } })
  await expect.poll(() => isRunning(follower.worker)).toBe(false)
})

test('a server that a hook has moved out of its group is left alone', async () => {
  await using follower = await startFollower('setsid sleep 60 2>&- &', 'exit')
  await follower.client.rollback('prod')
  await follower.ran('good', 'bad', 'good beside an earlier one')
})
