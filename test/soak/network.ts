import { execFileSync } from 'node:child_process'

const ip = (...commands: string[]) => void execFileSync('ip', ['-batch', '-'], { input: commands.join('\n') })

/** Gives each host a network namespace, plugged into one of several switches that are not joined to each other. */
export class Network {
  static readonly SIDES = 3

  constructor() {
    if (process.pid !== 1) throw new Error('the soak needs namespaces of its own: start it with "npm run soak"')
    for (let side = 0; side < Network.SIDES; side++) ip(`link add side${side} up type bridge`)
  }

  /** Returns the host's address, and the words that run a program on it. */
  addHost(host: number): { address: string; wrapper: string[] } {
    const name = `host${host}`
    const address = `10.47.70.${host + 1}`
    ip(`netns add ${name}`, `link add ${name} up master side0 type veth peer name eth0 netns ${name}`)
    const inside = `netns exec ${name} ip`
    ip(`${inside} address add ${address}/24 dev eth0`, `${inside} link set eth0 up`, `${inside} link set lo up`)
    return { address, wrapper: ['ip', 'netns', 'exec', name] }
  }

  /** Packets between sides vanish, and nothing tells either end. */
  plug(host: number, side: number): void {
    ip(`link set host${host} master side${side}`)
  }
}
