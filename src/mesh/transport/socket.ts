import type { Socket } from 'node:net'
import type { Connection } from '@libp2p/interface'

/** The TCP socket under a connection. libp2p offers no other view of the bytes that cross it. */
export const socketOf = (connection: Connection): Socket =>
  (connection as unknown as { maConn: { socket: Socket } }).maConn.socket

/** Makes one system call of a tick's writes. libp2p writes every length, header, body and tag on its own. */
export function gatherWrites(socket: Socket): void {
  const write: (bytes: Uint8Array) => boolean = socket.write.bind(socket)
  const uncork = () => socket.uncork()
  socket.write = (bytes: Uint8Array) => {
    if (socket.writableCorked === 0) {
      socket.cork()
      process.nextTick(uncork)
    }
    return write(bytes)
  }
}
