import { type ChildProcess, execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import type { TestCluster } from './cluster.ts'
import type { TestNode } from './node.ts'

const enter = ({ pid }: ChildProcess) => ['nsenter', '--net', `--target=${pid}`]

function ip(namespace: ChildProcess, ...commands: string[]): void {
  const [program, ...words] = [...enter(namespace), 'ip', '-batch', '-']
  execFileSync(program, words, { input: commands.join('\n') })
}

/** A network namespace lasts as long as this process, which ends with its parent. */
async function openNamespace(): Promise<ChildProcess> {
  const keeper = spawn('unshare', ['--net', 'cat'], { detached: true, stdio: ['pipe', 'pipe', 'inherit'] })
  keeper.stdin.write('\n')
  await once(keeper.stdout, 'readable')
  return keeper
}

/** Gives each node a network namespace, plugged into one of several switches that are not joined. Needs root. */
export class Network {
  static readonly SIDES = 3
  readonly #switches: ChildProcess
  readonly #hosts: ChildProcess[] = []

  static async create(): Promise<Network> {
    return new Network(await openNamespace())
  }

  private constructor(switches: ChildProcess) {
    this.#switches = switches
    for (let side = 0; side < Network.SIDES; side++) ip(switches, `link add side${side} up type bridge`)
  }

  /** Fills an empty cluster with running nodes, all on one side. The first is the founder. */
  async startNodes(
    cluster: TestCluster,
    count: number,
    setUp?: (node: TestNode, index: number) => void,
  ): Promise<TestNode[]> {
    const bootstrap: string[] = []
    for (let index = 0; index < count; index++) {
      const host = await openNamespace()
      this.#hosts.push(host)
      const address = `10.47.70.${index + 1}`
      ip(this.#switches, `link add host${index} up master side0 type veth peer name eth0 netns ${host.pid}`)
      ip(host, `address add ${address}/24 dev eth0`, 'link set eth0 up', 'link set lo up')

      const node = await cluster.prepare({ bootstrap })
      // In a session of its own. The kernel sends SIGHUP and SIGCONT to a process group that has a frozen member
      // when the shell that launched it ends.
      node.wrapper = ['setsid', ...enter(host)]
      node.env.BCASTD_LISTEN = `/ip4/${address}/tcp/4770`
      setUp?.(node, index)
      if (index === 0) bootstrap.push(node.env.BCASTD_LISTEN)
    }
    await Promise.all(cluster.nodes.map((node) => node.start()))
    return cluster.nodes
  }

  /** Takes each node's side. Packets between sides vanish, and nothing tells either end. */
  divide(sides: number[]): void {
    ip(this.#switches, ...sides.map((side, index) => `link set host${index} master side${side}`))
  }

  [Symbol.dispose](): void {
    for (const namespace of [this.#switches, ...this.#hosts]) namespace.kill()
  }
}
