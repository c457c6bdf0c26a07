import { readFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { dirname, join } from 'node:path'

function read(path: string): string {
  try {
    return readFileSync(path, 'utf8')
  } catch {
    return ''
  }
}

/** How many cores this process can keep busy. Node 20 knows nothing of a container's CPU limit. */
export const usableCores = (): number => Math.max(1, Math.floor(Math.min(availableParallelism(), cpuLimit())))

/** The tightest quota of this process's control group and those above it, in cores, under cgroup v1 or v2. */
export function cpuLimit(root = '/'): number {
  let limit = Infinity
  for (const [, controllers, own] of read(join(root, 'proc/self/cgroup')).matchAll(
    /^\d+:(|[^:]*\bcpu\b[^:]*):(.*)$/gm,
  )) {
    for (let group = own!, isTop = false; !isTop; isTop = group === '/', group = dirname(group)) {
      const file = (name: string) => read(join(root, 'sys/fs/cgroup', controllers!, group, name))
      const [quota, period] = controllers
        ? ['quota', 'period'].map((of) => file(`cpu.cfs_${of}_us`))
        : file('cpu.max').split(' ')
      if (Number(quota) > 0) limit = Math.min(limit, Number(quota) / Number(period))
    }
  }
  return limit
}

/** How long this thread has run. Linux counts it in steps of 10 ms. */
export function threadCpuMs(): number {
  const stat = read('/proc/thread-self/stat')
  const [user, system] = stat.slice(stat.lastIndexOf(')')).split(' ').slice(12, 14)
  return 10 * (Number(user) + Number(system))
}
