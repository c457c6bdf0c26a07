// A map-side join. Each worker process has its own share of the orders, and joins them with one table of products that
// is broadcast once. Run it with: node examples/map-side-join/main.js
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { connect } from 'bcastd'
import { startLocalCluster } from '../local-cluster.js'

const PRODUCTS = 100_000
const ORDERS_PER_WORKER = 100_000
const CATEGORIES = ['books', 'garden', 'music', 'tools']

/** The task carries only the table's handle. */
async function runWorker(home, task) {
  const worker = fork(new URL('worker.js', import.meta.url), { env: { ...process.env, BCASTD_HOME: home } })
  worker.send(task)
  const failed = once(worker, 'close').then(([code]) => Promise.reject(new Error(`a worker exited with ${code}`)))
  const [result] = await Promise.race([once(worker, 'message'), failed])
  return result
}

const { homes, stop } = await startLocalCluster(4)
try {
  const [driverHome, ...machines] = homes
  const cluster = await connect({ home: driverHome })

  const products = new Map()
  for (let id = 0; id < PRODUCTS; id++) {
    products.set(id, { category: CATEGORIES[id % CATEGORIES.length], cents: 100 + ((id * 37) % 9900) })
  }
  // The ttl frees the disks even if this program crashes before it can destroy the table.
  const table = await cluster.broadcast(products, { ttl: '1h' })
  console.log(`${table.name} holds ${products.size} products`)

  // Two workers on each machine, which fetches the table once for both.
  const results = await Promise.all(
    [...machines, ...machines].map((home, share) => runWorker(home, { table, share, orders: ORDERS_PER_WORKER })),
  )
  await table.destroy()

  const sum = (pick) => results.reduce((total, result) => total + pick(result), 0)
  console.log(`${results.length} workers on ${machines.length} daemons joined ${sum(({ joined }) => joined)} orders`)
  console.table(CATEGORIES.map((category) => ({ category, revenue: sum(({ cents }) => cents[category]) / 100 })))
} finally {
  await stop()
}
