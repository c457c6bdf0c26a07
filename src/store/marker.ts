import fs from 'node:fs'
import { join } from 'node:path'
import { errnoOf } from '../base/errors.ts'

/** What ties a store's directory to the index that describes it. */
export interface Mark {
  /** New for each directory that a store is begun in. */
  id: string
  /** The peer id of its node. */
  owner?: string
  /** How many commits the index had made. An index with fewer is an older copy. */
  commits: number
  /** Of the daemon that opened it last. */
  home?: string
}

/** The file `bcastd-store`, with one line for each field of the mark. */
export class Marker {
  readonly path: string

  constructor(dir: string) {
    this.path = join(dir, 'bcastd-store')
  }

  read(): Mark | undefined {
    try {
      const [id, owner, commits, ...rest] = fs.readFileSync(this.path, 'utf8').split('\n')
      const home = rest.slice(0, -1).join('\n') || undefined
      return id ? { id, owner: owner || undefined, commits: Number(commits) || 0, home } : undefined
    } catch (error) {
      if (errnoOf(error) === 'ENOENT') return undefined
      throw error
    }
  }

  /** In place, and of one length unless `anew`, so that it needs no room on a full disk and is never found empty. */
  write({ id, owner, commits, home }: Required<Mark>, { anew = false } = {}): void {
    const text = `${id}\n${owner}\n${String(commits).padStart(16, '0')}\n${home}\n`
    const fd = fs.openSync(this.path, fs.constants.O_WRONLY | fs.constants.O_CREAT | fs.constants.O_NOFOLLOW, 0o644)
    try {
      const length = fs.writeSync(fd, text)
      if (!anew) return
      fs.ftruncateSync(fd, length)
      fs.fsyncSync(fd)
    } finally {
      fs.closeSync(fd)
    }
  }
}
