import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'

/** A way to a loopback port that can stall, as a frozen peer's does, or break. */
export async function relayTo(target: number, { host = '127.0.0.1', port = 0 } = {}) {
  const sockets = new Set<Socket>()
  const forward = (from: Socket, to: Socket) => {
    sockets.add(from)
    from.on('data', (bytes) => to.write(bytes))
    from.on('close', () => to.destroy())
    from.on('error', () => {})
  }
  const server = createServer((near) => {
    const far = connect(target, '127.0.0.1')
    forward(near, far)
    forward(far, near)
  }).listen(port, host)
  await once(server, 'listening')
  const cut = () => sockets.forEach((socket) => socket.destroy())
  const close = () => {
    server.close()
    cut()
  }
  return {
    address: `/ip4/${host}/tcp/${(server.address() as AddressInfo).port}`,
    stall: () => sockets.forEach((socket) => socket.pause()),
    resume: () => sockets.forEach((socket) => socket.resume()),
    cut,
    [Symbol.dispose]: close,
  }
}
