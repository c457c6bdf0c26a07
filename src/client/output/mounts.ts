import { constants, readFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { type RawPath, rawToBytes } from '../../content/raw-path.ts'
import { attempt, withFile } from '../disk.ts'

/** Opens a place without opening what is there. Node has no name for it. */
const O_PATH = 0o10000000

/** Gives a test for mount points. A bind mount has the device number of its source, so `stat` cannot tell. */
export function findMounts(): (path: RawPath) => boolean {
  const lines = attempt(() => readFileSync('/proc/self/mountinfo', 'latin1').split('\n')) ?? []
  const listed = new Set(lines.map((line) => unescape(line.split(' ')[4] ?? '')))
  // The list also has those that a later mount hides.
  return (path) => listed.has(path) && mountId(path) !== mountId(dirname(path))
}

const unescape = (field: string): RawPath =>
  field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)))

const mountId = (path: RawPath): string | undefined =>
  withFile(
    rawToBytes(path),
    O_PATH | constants.O_NOFOLLOW,
    (fd) => /^mnt_id:.*/m.exec(readFileSync(`/proc/self/fdinfo/${fd}`, 'latin1'))?.[0],
  )
