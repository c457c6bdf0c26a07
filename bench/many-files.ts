// The memory that publishing a tree takes, in the command and in the daemon. FILES and FILE_SIZE choose another tree.
import { startCluster } from '../test/support/cluster.ts'
import { spawnCommand } from '../test/support/command.ts'
import { writeManyFiles } from '../test/support/many-files.ts'
import { peakMemory, shell, show } from './support.ts'

export const publishManyFiles = () => measure({ temporary: false })
/** The command is then a node as well, and the daemon fetches a replica. */
export const publishManyFilesWithoutDaemon = () => measure({ temporary: true })

async function measure({ temporary }: { temporary: boolean }) {
  const count = Number(process.env.FILES ?? 990_000)
  const size = Number(process.env.FILE_SIZE ?? 100)
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  writeManyFiles(node.dir, count, size)

  const args = ['publish', '.', ...(temporary ? ['--bootstrap', node.address] : [])]
  const wrapper = ['time', '--format=%e %M']
  const { code, stderr } = await spawnCommand(args, { cwd: node.dir, env: node.env, wrapper }).finished
  if (code === 0) {
    const [seconds, peakKiB] = stderr.trim().split('\n').at(-1)!.split(' ').map(Number)
    show(`publish ${count.toLocaleString('en')} files of ${size} bytes`, `${seconds} s`)
    show("  the command's peak", `${Math.round(peakKiB / 1024)} MiB`)
    show("  the daemon's peak", peakMemory(node.pid!))
  }
  // Node's own rm holds every entry in memory at once.
  await node.stop()
  await shell('rm -rf "$1"', cluster.dir)
  if (code !== 0) throw new Error(`publish failed: ${stderr}`)
}
