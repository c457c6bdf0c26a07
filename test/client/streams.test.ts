import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { startCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { sample } from '../support/samples.ts'

async function waitingOnPipe(node: TestNode) {
  execFileSync('mkfifo', [join(node.dir, 'pipe')])
  const command = node.spawn('publish', 'pipe')
  await expect.poll(() => command.messages()).toBe('waiting for a program to write to the pipe "pipe"\n')
  return command
}

test('a publish says that it waits for a pipe, and goes on once that is written to', async () => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  const command = await waitingOnPipe(node)

  await writeFile(join(node.dir, 'pipe'), 'late')

  expect(await command.finished).toMatchObject({ code: 0, stdout: 'broadcast_0\n' })
  expect(String(await node.read('broadcast_0'))).toBe('late')
})

test.each([
  ['SIGTERM', 143],
  ['SIGINT', 130],
] as const)('%s ends the wait for a pipe, and nothing is published', async (signal, code) => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  const command = await waitingOnPipe(node)

  command.kill(signal)

  expect(await command.finished).toMatchObject({ code })
  expect(await node.json('ls')).toEqual([])
})

test('a file on standard input that is rewritten meanwhile is not published', async () => {
  await using cluster = await startCluster(1)
  const [{ dir, env }] = cluster.nodes
  const file = join(dir, 'file')
  writeFileSync(file, sample(MIB))
  const program = `import { writeFileSync } from 'node:fs'
    import { connect } from './dist/index.js'
    const onProgress = () => writeFileSync(process.argv[1], 'other', { flag: 'r+' })
    await (await connect()).publish('/dev/stdin', { onProgress }).catch((error) => console.log(error.message))`

  const script = '"$0" --input-type=module -e "$1" "$2" < "$2"'
  const printed = execFileSync('sh', ['-c', script, process.execPath, program, file], { env, encoding: 'utf8' })

  expect(printed).toMatch(/standard input changed while it was being read/)
  expect(await cluster.nodes[0].json('ls')).toEqual([])
})
