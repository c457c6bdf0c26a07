import { describe, expect, test } from 'vitest'
import { VERSION } from '../../src/base/version.ts'
import { startCluster } from '../support/cluster.ts'
import { spawnCommand } from '../support/command.ts'

const ONE_LINE = /^bcastd: .+\n$/

describe('with no daemon', () => {
  test.for([
    ['pubish x', 2, 'Did you mean publish?'],
    ['get', 2, 'missing required argument \'ref\' (see "bcastd get --help")'],
    ['get a --wait soon', 2, '"soon" is not a duration'],
    ['publish a b', 2, 'too many arguments'],
    ['publish a --replicas two', 2, 'whole number'],
    ['publish a --tag broadcast_1', 2, 'cannot be a tag'],
    ['push a --min-ready 95', 2, 'such as 95%'],
    ['push a --to gpu', 2, 'KEY=VALUE'],
    ['tag a b --rollback', 2, 'not both'],
    ['tag broadcast_1 prod', 2, 'give the tag first'],
    ['start --bootstrap 127.0.0.1', 2, 'write HOST:PORT'],
    ['start --detach --config missing.toml', 2, 'cannot read the settings file'],
    ['start --bootstrap=', 2, 'It is empty'],
    ['status', 3, 'bcastd start --detach'],
  ] as const)('"bcastd %s" exits with %d and one line', async ([line, code, message]) => {
    await using cluster = await startCluster(0)
    const outcome = await (await cluster.prepare()).run(...line.split(' '))
    expect(outcome).toMatchObject({ code, stdout: '', stderr: expect.stringMatching(ONE_LINE) })
    expect(outcome.stderr).toContain(message)
  })

  test('help, the version and a new secret need nothing', async () => {
    await using cluster = await startCluster(0)
    const node = await cluster.prepare()
    expect(await node.run('--version')).toMatchObject({ code: 0, stdout: `${VERSION}\n` })
    expect(await node.run('get', '--help')).toMatchObject({ code: 0, stdout: expect.stringContaining('Examples:') })
    expect(await node.run()).toMatchObject({ code: 2, stderr: expect.stringContaining('First steps') })
    expect((await node.run('secret')).stdout).toBe(`${cluster.secret}\n`)
    expect((await node.run('secret', '--new')).stdout).toMatch(new RegExp(`^(?!${cluster.secret})[0-9a-f]{64}\n$`))
  })

  test('--json and --home work on either side of the command, and failures are JSON too', async () => {
    await using cluster = await startCluster(0)
    const node = await cluster.prepare()
    const error = { code: 'no-daemon', message: expect.stringContaining('--home') }
    expect(JSON.parse((await node.run('--json', '--home', 'other', 'ls')).stdout)).toEqual({ error })
    expect(JSON.parse((await node.run('ls', '--home', 'other', '--json')).stdout)).toEqual({ error })
    expect(JSON.parse((await node.run('ls', '--all', '--json')).stdout).error.code).toBe('usage')
  })

  test('a secret given as a flag is refused and not repeated', async () => {
    await using cluster = await startCluster(0)
    const { code, stderr } = await (await cluster.prepare()).run('start', `--secret=${cluster.secret}`)
    expect(code).toBe(2)
    expect(stderr).not.toContain(cluster.secret)
  })
})

test('with a daemon, each mistake has its own exit code and uses up no name', async () => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  for (const [line, code] of [
    ['get broadcast_999', 4],
    ['info no-such-tag', 4],
    ['get broadcast-3', 2],
    ['get broadcast_0 -o - --json', 2],
    ['publish missing.bin', 7],
  ] as const) {
    expect(await node.run(...line.split(' ')), line).toMatchObject({ code, stderr: expect.stringMatching(ONE_LINE) })
  }
  const wrapper = ['sh', '-c', 'exec "$@" < .', 'sh']
  const fromDirectory = spawnCommand(['publish', '-'], { cwd: node.dir, env: node.env, wrapper })
  expect(await fromDirectory.finished).toMatchObject({ code: 7, stderr: expect.stringMatching(ONE_LINE) })
  expect((await node.publish('first')).name).toBe('broadcast_0')
})
