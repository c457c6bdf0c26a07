import { execFileSync } from 'node:child_process'
import { type StatsFs, statfsSync, statSync } from 'node:fs'
import { DISK_BLOCK, type Footprint } from './footprint.ts'

export interface DiskRoom {
  free: Footprint
  total: Footprint
}

const FUSE = 0x65735546
/** By device. */
const fuseUnits = new Map<number, number>()

/** How much a path's filesystem has, and has left for ordinary users. */
export function diskRoom(path: string | Buffer): DiskRoom {
  const stats = statfsSync(path)
  return roomFrom(stats, stats.type === FUSE && stats.bsize > DISK_BLOCK ? fuseUnit(path) : stats.bsize)
}

/** A filesystem reports zeros for what it has no fixed amount of: ramfs for its size, btrfs for its inodes. */
export function roomFrom({ blocks, bavail, files, ffree }: StatsFs, unit: number): DiskRoom {
  return {
    free: { bytes: blocks === 0 ? Infinity : bavail * unit, inodes: files === 0 ? Infinity : ffree },
    total: { bytes: blocks * unit || Infinity, inodes: files || Infinity },
  }
}

/** The counts are in units of `f_frsize`, which Node leaves out. Under FUSE, as with virtiofs, `bsize` can be 256 times that. */
function fuseUnit(path: string | Buffer): number {
  const { dev } = statSync(path)
  const unit = fuseUnits.get(dev) ?? Number(execFileSync('stat', ['-f', '-c', '%S', '--', path.toString()]))
  fuseUnits.set(dev, unit)
  return unit
}
