// Stands in for a fleet, where each machine would already run "bcastd start".
import { spawn } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { mkdtemp, rm } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { connect } from 'bcastd'

const LAUNCHER = join(dirname(createRequire(import.meta.url).resolve('bcastd')), '../bin/bcastd.cjs')

/** Starts daemons on loopback, with a secret and homes of their own. `variablesOf` gives each its further settings. */
export async function startLocalCluster(size, variablesOf = () => ({})) {
  const directory = await mkdtemp(join(tmpdir(), 'bcastd-example-'))
  const homes = Array.from({ length: size }, (_, index) => join(directory, `node${index}`))
  const secret = randomBytes(32).toString('hex')
  const daemons = []

  async function start(home, ...flags) {
    const args = [LAUNCHER, 'start', '--home', home, '--listen', '/ip4/127.0.0.1/tcp/0', ...flags]
    const env = { BCASTD_SECRET: secret, ...variablesOf(home, homes.indexOf(home)) }
    const daemon = spawn(process.execPath, args, { env, stdio: 'ignore' })
    daemons.push({ daemon, exited: once(daemon, 'exit') })
    while (daemon.exitCode === null && daemon.signalCode === null) {
      const status = await connect({ home }).then(
        (cluster) => cluster.status(),
        () => undefined,
      )
      if (status?.ready) return status.addresses[0]
      await sleep(50)
    }
    throw new Error(`the daemon in ${home} did not start`)
  }

  async function stop() {
    for (const { daemon } of daemons) daemon.kill()
    await Promise.all(daemons.map(({ exited }) => exited))
    await rm(directory, { recursive: true, force: true })
  }

  // A crash, such as a closed pipe under console.log, must not leave them running.
  process.once('exit', () => daemons.forEach(({ daemon }) => daemon.kill()))
  try {
    const address = await start(homes[0])
    await Promise.all(homes.slice(1).map((home) => start(home, '--bootstrap', address)))
  } catch (error) {
    await stop()
    throw error
  }
  return { directory, homes, stop }
}
