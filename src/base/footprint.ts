/** What something takes of a disk. A disk can run out of either. */
export interface Footprint {
  bytes: number
  inodes: number
}

/** The unit in which nearly every Linux filesystem gives out space. */
export const DISK_BLOCK = 4096

export const onDisk = (bytes: number): number => Math.ceil(bytes / DISK_BLOCK) * DISK_BLOCK
