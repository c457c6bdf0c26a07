import { once } from 'node:events'
import { connect } from 'bcastd'

const [task] = await once(process, 'message')
const cluster = await connect()
const products = await cluster.open(task.table).value()

const result = { joined: 0, cents: {} }
for (let index = 0; index < task.orders; index++) {
  // A real job would read its share of the orders from a file or a queue.
  const order = { productId: (index * 7919 + task.share) % products.size, quantity: 1 + (index % 3) }
  const { category, cents } = products.get(order.productId)
  result.cents[category] = (result.cents[category] ?? 0) + cents * order.quantity
  result.joined++
}
process.send(result)
