import { writeSync } from 'node:fs'

/** A disk that fills up takes part of a write, and gives its error only for the next. */
export function writeFully(fd: number, bytes: Uint8Array, position: number): void {
  for (let done = 0; done < bytes.length;) done += writeSync(fd, bytes, done, bytes.length - done, position + done)
}
