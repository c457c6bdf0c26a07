import fs from 'node:fs'
import { expect, test } from 'vitest'
import { startCluster } from '../support/cluster.ts'
import { spawnCommand } from '../support/command.ts'

const bytes = (path: string) => Buffer.from(path, 'latin1')

test('names that are not UTF-8 are taken and printed byte for byte', async () => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  const dir = fs.realpathSync(node.dir)
  /** Only a shell can pass such bytes. */
  async function shell(line: string) {
    const wrapper = ['bash', '-c', line.replace('bcastd', '"$@"'), 'bash']
    const outcome = await spawnCommand([], { cwd: dir, env: node.env, wrapper }).finished
    expect(outcome).toMatchObject({ code: 0, stderr: '' })
    return outcome.bytes.toString('latin1').trimEnd()
  }
  fs.mkdirSync(bytes(`${dir}/from/caf\xe9`), { recursive: true })
  for (const file of ['\xe8', '\xe9']) fs.writeFileSync(bytes(`${dir}/from/caf\xe9/${file}`), bytes(file))
  const name = await shell(`bcastd publish from/caf*`)

  expect(await shell(`bcastd get ${name} --only $'\\xe9' -o -`)).toBe('\xe9')
  expect(await shell(`bcastd get ${name} -o $'\\xff'`)).toBe(`${dir}/\xff`)
  expect(await shell(`mkdir $'\\xfe' && cd $'\\xfe' && bcastd get ${name}`)).toBe(`${dir}/\xfe/caf\xe9`)
  expect((await node.get(name)).pathBytes).toBe(bytes(`${dir}/caf\xe9`).toString('base64'))
  expect(fs.readdirSync(bytes(await shell(`bcastd path ${name}`)), 'latin1')).toEqual(['\xe8', '\xe9'])
})
