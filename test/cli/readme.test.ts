import { execFile } from 'node:child_process'
import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { startCluster } from '../support/cluster.ts'
import { fingerprint, readTree, sample, writeTree } from '../support/samples.ts'

const readme = await readFile('README.md', 'utf8')
const blocksOf = (language: string) =>
  [...readme.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, block]) => block)

test("the README's examples run as they are written", async () => {
  await using cluster = await startCluster(0, { env: { BCASTD_SECRET: '' } })
  const machines = {
    a: await cluster.prepare({ env: { XDG_CONFIG_HOME: join(cluster.dir, 'a') } }),
    b: await cluster.prepare({ env: { XDG_CONFIG_HOME: join(cluster.dir, 'b') } }),
  }
  const { a, b } = machines
  await writeTree(a.dir, { 'file.bin': sample(100_000), 'model/weights': 'one', 'model-v2/weights': 'two' })
  const printed = {}

  try {
    for (const line of blocksOf('console').join('').trim().split('\n')) {
      const [, machine, command, comment = ''] = /^(\w)\$ (.*?)(?: +# (.*))?$/.exec(line)
      const [program, ...args] = command.replace(/\b(ADDRESS|SECRET)\b/, (word) => printed[word]).split(' ')
      if (program === 'export') {
        Object.assign(machines[machine].env, Object.fromEntries([args[0].split('=')]))
        continue
      }
      const { code, stdout, stderr } = await machines[machine].run(...args)
      expect(code, `${line}\n${stderr}`).toBe(0)
      const promised = /prints (?:its |the )?(ADDRESS|SECRET|broadcast_\d+)/.exec(comment)?.[1]
      if (promised) printed[promised] = stdout.trim()
    }
    expect(printed).toMatchObject({ broadcast_0: 'broadcast_0' })
    expect(fingerprint(await readFile(join(b.dir, 'file.bin')))).toBe(fingerprint(sample(100_000)))
    expect(await readTree((await b.json('path', 'prod')).path)).toEqual({ weights: 'one' })

    await mkdir(join(b.dir, 'node_modules'))
    await symlink(resolve('.'), join(b.dir, 'node_modules/bcastd'))
    await writeFile(join(b.dir, 'program.mjs'), blocksOf('js')[0])
    const { stdout } = await promisify(execFile)(process.execPath, ['program.mjs'], { cwd: b.dir, env: b.env })
    expect(stdout).toBe('1\n')
  } finally {
    await Promise.all([a.run('stop'), b.run('stop')])
  }
})
