import { readlink } from 'node:fs/promises'
import { join } from 'node:path'
import { messageOf } from '../../src/base/errors.ts'
import type { TestNode } from '../support/node.ts'
import type { Checker } from './checker.ts'
import { summarizePath } from './contents.ts'
import { TAGS } from './workload.ts'

/** Some that are never killed, and some that are. */
export const FOLLOWERS = [2, 3, 4, 5, 6, 7]

/** One follower's link, as a program that serves from it would see it. */
export class Link {
  readonly node: number
  readonly tag: string
  readonly path: string
  #existed = false

  constructor(node: number, tag: string, { dir }: TestNode) {
    this.node = node
    this.tag = tag
    this.path = join(dir, tag)
  }

  /** The version that it leads into. */
  async digest(): Promise<string | undefined> {
    return /[0-9a-f]{64}/.exec(await readlink(this.path).catch(() => ''))?.[0]
  }

  /** Reads all that it leads to, whether or not the daemon runs. */
  async check(checker: Checker): Promise<void> {
    const attempt = { node: this.node, operation: `the link of ${this.tag}`, startedAt: performance.now() }
    const digest = await this.digest()
    if (!digest && this.#existed) checker.violated('links', `the link of ${this.tag} on node ${this.node} has gone`)
    this.#existed = digest !== undefined
    const broadcast = checker.printed.get(digest ?? '')
    if (!broadcast) return
    const target = await readlink(this.path)
    const content = await summarizePath(target, broadcast.kind).catch(messageOf)
    // A version that the link has left since is no longer the follower's to keep.
    if (target.includes(broadcast.digest) && (await this.digest()) === digest)
      checker.followed(attempt, broadcast, content)
  }
}

/** Makes a follower of a node that has yet to start. */
export function follow(node: TestNode, index: number): Link {
  const link = new Link(index, TAGS[index % TAGS.length], node)
  node.env.BCASTD_FOLLOW = `${link.tag}=${link.path}`
  return link
}
