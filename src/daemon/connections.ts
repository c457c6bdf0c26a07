import type { RequestListener } from 'node:http'
import type { Socket } from 'node:net'

/** Each waiting request is held in memory. */
const MAX_WAITING = 256
const PROBE_INTERVAL_MS = 1000

/**
 * Starts a pipelined request only when those before it have been answered. Node would start them all at once, and never
 * tell the later ones that the connection has closed, so they would keep what they had taken.
 */
export function oneAtATime(listener: RequestListener): RequestListener {
  const waiting = new WeakMap<Socket, number>()
  return (incoming, outgoing) => {
    if (outgoing.socket) return listener(incoming, outgoing)
    const { socket } = incoming
    const count = (change: number) => waiting.set(socket, (waiting.get(socket) ?? 0) + change).get(socket)!
    if (count(1) > MAX_WAITING) return void socket.destroy()
    outgoing.once('socket', () => {
      count(-1)
      // Node has yet to finish handing the socket over.
      process.nextTick(() => socket.destroyed || listener(incoming, outgoing))
    })
  }
}

/** Behind a body that nobody reads yet, the end of a connection goes unseen. A write of no bytes fails if it has come. */
export function noticeClose(socket: Socket): void {
  const probe = () => socket.isPaused() && socket.writable && socket.writableLength === 0 && socket.write('')
  const timer = setInterval(probe, PROBE_INTERVAL_MS).unref()
  socket.once('close', () => clearInterval(timer))
}
