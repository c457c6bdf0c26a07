import { randomUUID } from 'node:crypto'
import { folderPaths } from '../content/folder.ts'
import { checkLimits } from '../content/manifest-check.ts'
import { makeDirectory, type Shelves } from './shelves.ts'
import type { Space } from './space.ts'

/** A folder in which a new broadcast is put together, with room set aside for it. */
export class Draft {
  readonly id = randomUUID()
  readonly folder: string
  /** Set once the store has begun to take the folder over. */
  adoption?: Promise<unknown>
  readonly #shelves: Shelves
  readonly #space: Space
  readonly #claims: (() => void)[] = []
  #size = 0

  constructor({ shelves, space }: { shelves: Shelves; space: Space }) {
    this.#shelves = shelves
    this.#space = space
    this.folder = shelves.scratchFolder(this.id)
  }

  get size(): number {
    return this.#size
  }

  /** Sets aside room for `bytes` more. */
  async grow(bytes: number): Promise<void> {
    const size = this.#size + bytes
    checkLimits({ entries: 0, size })
    const release = await this.#space.claim(this, () => size)
    this.releaseRoom()
    this.#claims.push(release)
    this.#size = size
    for (const path of [this.folder, folderPaths(this.folder).data]) makeDirectory(path)
  }

  releaseRoom(): void {
    for (const release of this.#claims.splice(0)) release()
  }

  async discard(): Promise<void> {
    await Promise.allSettled([this.adoption])
    await this.#shelves.discard(this.folder)
    this.releaseRoom()
  }
}
