// Real daemons work while they are killed, frozen and partitioned, and their disks are meddled with.
// The seed fixes the choices, but not their timing.
import { randomInt } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import { mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { TestCluster } from '../support/cluster.ts'
import { Network } from '../support/network.ts'
import { scratch } from '../support/samples.ts'
import { usageOf } from '../support/usage.ts'
import { audit } from './audit.ts'
import { Checker } from './checker.ts'
import { Conditions } from './conditions.ts'
import { PIECE_SIZE } from './contents.ts'
import { Dice } from './dice.ts'
import { Faults, LONG_LIVED } from './faults.ts'
import { follow, FOLLOWERS, type Link } from './links.ts'
import { pause } from './pause.ts'
import { Tally } from './tally.ts'
import { Trend } from './trend.ts'
import { User } from './user.ts'
import { work } from './workload.ts'

const NODES = 12
const SHOWN_VIOLATIONS = 20
/** A small cache is soon full, and a short stall timeout leaves more time for work. */
const SETTINGS = { BCASTD_PIECE_SIZE: `${PIECE_SIZE}`, BCASTD_STORE_CACHE_SIZE: '16MiB', BCASTD_STALL_TIMEOUT: '10s' }

const { values: flags } = parseArgs({
  options: {
    minutes: { type: 'string', default: '2' },
    seed: { type: 'string', default: String(randomInt(1e6)) },
    logs: { type: 'string' },
  },
})
const durationMs = Math.round(Number(flags.minutes) * 60_000)
if (!(durationMs > 0)) throw new Error('--minutes needs a number above 0')

using network = await Network.create()
const conditions = new Conditions(NODES)
const events: string[] = []
const note = (event: string) => void events.push(`${new Date().toISOString()} ${event}\n`)
const checker = new Checker(conditions, {
  note(violation) {
    note(violation)
    if (checker.violations.length <= SHOWN_VIOLATIONS) console.log(violation)
  },
})
const links: Link[] = []
const [operations, divided, failures, trend] = [new Tally(), new Tally(), new Tally(), new Trend()]

await using cluster = new TestCluster(await scratch(), SETTINGS)
const { nodes } = cluster
const faults = new Faults({ nodes, network, conditions, checker, dice: new Dice(`${flags.seed}/faults`), note })
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, () => void cluster[Symbol.asyncDispose]().finally(() => process.exit(130)))
}

console.log(`soak: ${NODES} daemons, ${flags.minutes} minutes, seed ${flags.seed}`)
const users = await startUsers()
const ended = AbortSignal.timeout(durationMs)
setMaxListeners(0, ended)
const workers = users.map((user) => work(user, checker, new Dice(`${flags.seed}/${user.node}`), ended))
await Promise.all([faults.run(ended), watch(), watchLinks(), ...workers])
console.log('healed: checking everything on every node')
await audit(users, links, checker)
await faults.revive()
console.log('killing every daemon at once, and checking again')
await faults.killAll()
await audit(users, links, checker)
await faults.revive()
for (const excess of trend.excesses(LONG_LIVED, durationMs)) checker.violated('bounds', excess)
report()
if (flags.logs) await saveLogs(flags.logs)
process.exitCode = checker.violations.length > 0 ? 1 : 0

async function startUsers(): Promise<User[]> {
  await network.startNodes(cluster, NODES, (node, index) => {
    if (FOLLOWERS.includes(index)) links.push(follow(node, index))
  })
  const clients = await Promise.all(nodes.map((node) => node.client({ cacheSize: 1 })))
  const deps = { checker, conditions, operations, divided, failures }
  return clients.map(
    (client, node) => new User({ ...deps, client }, { node, dir: nodes[node].dir, socket: nodes[node].socket }),
  )
}

async function watchLinks(): Promise<void> {
  while (!ended.aborted) {
    for (const link of links) await link.check(checker)
    await pause(500, ended)
  }
}

async function watch(): Promise<void> {
  for (let second = 1; !ended.aborted; second++) {
    await faults.revive()
    for (const [index, { pid }] of nodes.entries()) {
      const usage = usageOf(pid)
      if (usage) trend.add(index, usage)
    }
    if (second % 60 === 0) {
      console.log(
        `${operations.total} operations, ${faults.tally.total} faults, ${checker.violations.length} violations`,
      )
    }
    await pause(1000, ended)
  }
}

function report(): void {
  const violations = new Tally()
  for (const { promised } of checker.violations) violations.add(promised)
  console.log(`operations: ${operations}`)
  console.log(`done during a partition: ${divided}`)
  console.log(`failed calls: ${failures}`)
  console.log(`fetches that had to succeed: ${checker.owedFetches}`)
  console.log(`names printed: ${checker.printed.size}`)
  console.log(`links read whole: ${checker.wholeLinks}`)
  const logged = (start: string) => nodes.reduce((sum, node) => sum + node.log().split(`"msg":"${start}`).length - 1, 0)
  console.log(
    `patches: ${logged('made a patch')} made, ${logged('fetched the patch')} fetched, ${logged('gave up patching')} given up`,
  )
  console.log(`faults: ${faults.tally}`)
  console.log(trend.lines(LONG_LIVED).join('\n'))
  console.log(`violations: ${violations}`)
}

async function saveLogs(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true })
  await writeFile(join(folder, 'events.log'), events.join(''))
  for (const [index, node] of nodes.entries()) await writeFile(join(folder, `node${index}.log`), node.log())
}
