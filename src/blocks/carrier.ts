import type { Socket } from 'node:net'
import type { Stream } from '@libp2p/interface'
import { asBuffer } from '../content/hash.ts'

/** What moves a pipe's bytes: a libp2p stream, or a lane's socket. */
export interface Carrier {
  /** Bytes accepted and not yet passed on. */
  readonly backlog: number
  /** `onData` may use its chunk only until it returns. */
  listen(onData: (chunk: Buffer, length: number) => void, onClose: (error?: Error) => void): void
  /** `bytes` must not change afterwards. */
  write(bytes: Buffer): void
  /** `done` is called later, once `parts` may be reused and there is room for more, or the carrier has closed. */
  lend(parts: Buffer[], done: (error?: Error | null) => void): void
  pause(): void
  resume(): void
  close(): void
}

export function streamCarrier(stream: Stream): Carrier {
  const waiting: (() => void)[] = []
  // `drain` comes early, so the stream's own state decides.
  const release = () => {
    const full = stream.status === 'open' && stream.writeBufferLength > 0
    if (!full) for (const done of waiting.splice(0)) done()
  }
  const write = (bytes: Buffer) => {
    const isOpen = stream.status === 'open' && stream.writeStatus === 'writable'
    if (isOpen) stream.send(bytes)
    return isOpen
  }
  for (const event of ['idle', 'drain', 'close'] as const) stream.addEventListener(event, release)
  return {
    get backlog() {
      return stream.writeBufferLength
    },
    listen(onData, onClose) {
      stream.addEventListener('message', ({ data }) => {
        for (const chunk of data instanceof Uint8Array ? [data] : data) onData(asBuffer(chunk), chunk.length)
      })
      stream.addEventListener('close', ({ error }) => onClose(error))
      stream.addEventListener('remoteCloseWrite', () => onClose())
      if (stream.status !== 'open') queueMicrotask(onClose)
    },
    write,
    lend(parts, done) {
      // The layers below keep what they are given until some later time that they do not tell.
      if (write(Buffer.concat(parts)) && waiting.push(done) === 1) setImmediate(release)
    },
    pause() {
      if (stream.readStatus === 'readable') stream.pause()
    },
    resume() {
      if (stream.readStatus === 'paused') stream.resume()
    },
    // Aborting a stream in the tick that opened it throws where nothing can catch it.
    close: () => void setImmediate(() => stream.abort(new Error('the link is closed'))),
  }
}

/** `subscribe` connects the socket's bytes to a listener, by whichever way that socket delivers them. */
export function socketCarrier(
  socket: Socket,
  subscribe: (onData: (chunk: Buffer, length: number) => void) => void,
): Carrier {
  let failure: Error | undefined
  socket.setNoDelay(true).on('error', (error) => (failure = error))
  return {
    get backlog() {
      return socket.writableLength
    },
    listen(onData, onClose) {
      subscribe(onData)
      socket.on('close', () => onClose(failure))
      if (socket.destroyed) queueMicrotask(() => onClose(failure))
    },
    write: (bytes) => void socket.write(bytes),
    lend(parts, done) {
      socket.cork()
      parts.forEach((part, place) => socket.write(part, place === parts.length - 1 ? done : undefined))
      socket.uncork()
    },
    pause: () => void socket.pause(),
    resume: () => void socket.resume(),
    close: () => void socket.destroy(),
  }
}
