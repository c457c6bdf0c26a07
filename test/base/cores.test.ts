import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { cpuLimit } from '../../src/base/cores.ts'
import { scratch } from '../support/samples.ts'

test.each([
  ['no control groups', Infinity, {}],
  ['no quota', Infinity, { cgroup: '0::/a', 'a/cpu.max': 'max 100000' }],
  ["a container's quota", 1.5, { cgroup: '0::/', 'cpu.max': '150000 100000' }],
  ['a tighter quota above', 2, { cgroup: '0::/a/b', 'a/cpu.max': '200000 100000', 'a/b/cpu.max': '800000 100000' }],
  [
    'a quota of version 1',
    3,
    {
      cgroup: '5:cpuset:/b\n4:cpu,cpuacct:/a',
      'cpu,cpuacct/cpu.cfs_quota_us': '-1',
      'cpu,cpuacct/a/cpu.cfs_quota_us': '150000',
      'cpu,cpuacct/a/cpu.cfs_period_us': '50000',
    },
  ],
])('with %s, the limit is %d cores', async (_, cores, files) => {
  await using root = await scratch()
  for (const [name, text] of Object.entries(files)) {
    const path = join(root.path, name === 'cgroup' ? 'proc/self' : 'sys/fs/cgroup', name)
    await mkdir(dirname(path), { recursive: true })
    await writeFile(path, `${text}\n`)
  }

  expect(cpuLimit(root.path)).toBe(cores)
})
