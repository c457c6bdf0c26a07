import { sha256 } from '../../content/hash.ts'
import { INDEXES } from './sublevel.ts'
import { exclude, include, type Table, type Tables } from './tables.ts'

/** Hex digits in the longest prefix. */
export const DEPTH = 4
/** A branch one digit shorter is a leaf too while it has no more ids than this: up to some two million in all. */
const LEAF_IDS = 512
/** Up to here, listing a branch's ids costs no more than describing its children. */
const FEW_IDS = 16
const FINGERPRINT_DIGITS = 32

export interface Branch {
  prefix: string
  fingerprint: string
}

export interface Differences {
  ids: string[]
  branches: Branch[]
}

interface Summary {
  count: number
  fingerprint: string
}

const fingerprintOf = (parts: string[]): string => sha256(Buffer.from(parts.join(''))).slice(0, FINGERPRINT_DIGITS)
const EMPTY: Summary = { count: 0, fingerprint: fingerprintOf([]) }

const isLeaf = ({ length }: string, count: number): boolean =>
  length === DEPTH || (length === DEPTH - 1 && count <= LEAF_IDS)

export const isPrefix = (text: string): boolean => text.length <= DEPTH && /^[0-9a-f]*$/.test(text)

/** A hash tree over record ids, with which two nodes find where they differ without listing what they share. */
export class IdTree {
  /** What lies one level below each prefix: longer prefixes, or at the bottom ids. */
  readonly #below: Table<string[]>
  /** Worked out when asked for, so a batch of changes is hashed once. */
  readonly #summaries: Table<Summary>

  constructor(tables: Tables) {
    this.#below = tables.open(`${INDEXES}/branch`)
    this.#summaries = tables.open(`${INDEXES}/summary`)
  }

  add(id: string): void {
    for (let length = 0; length <= DEPTH; length++) {
      include(this.#below, id.slice(0, length), length < DEPTH ? id.slice(0, length + 1) : id)
    }
    this.#outdate(id)
  }

  delete(id: string): void {
    exclude(this.#below, id.slice(0, DEPTH), id)
    this.#outdate(id)
  }

  branch(prefix: string): Branch {
    return { prefix, fingerprint: this.#summary(prefix).fingerprint }
  }

  /** Says more about each of another node's branches that differs here: its ids, or else its children. */
  differences(theirs: Branch[]): Differences {
    const differing = this.differing(theirs).map(({ prefix }) => prefix)
    const isSmall = (prefix: string): boolean => {
      const { count } = this.#summary(prefix)
      return count <= FEW_IDS || isLeaf(prefix, count)
    }
    const children = differing.filter((prefix) => !isSmall(prefix)).flatMap((prefix) => this.#children(prefix))
    return {
      ids: differing.filter(isSmall).flatMap((prefix) => this.#ids(prefix)),
      branches: children.map((prefix) => this.branch(prefix)),
    }
  }

  /** This tree's side of each of another node's branches that differs. */
  differing(theirs: Branch[]): Branch[] {
    return theirs
      .filter(({ prefix, fingerprint }) => this.#summary(prefix).fingerprint !== fingerprint)
      .map(({ prefix }) => this.branch(prefix))
  }

  #outdate(id: string): void {
    for (let length = 0; length <= DEPTH; length++) this.#summaries.delete(id.slice(0, length))
  }

  #children(prefix: string): string[] {
    return this.#below.get(prefix)?.filter((child) => this.#summary(child).count > 0) ?? []
  }

  #ids(prefix: string): string[] {
    const below = this.#below.get(prefix) ?? []
    return prefix.length === DEPTH ? below : below.flatMap((child) => this.#ids(child))
  }

  #summary(prefix: string): Summary {
    const known = this.#summaries.get(prefix)
    if (known) return known
    if (!this.#below.get(prefix)) return EMPTY
    const summary = this.#summarise(prefix)
    this.#summaries.set(prefix, summary)
    return summary
  }

  #summarise(prefix: string): Summary {
    if (prefix.length >= DEPTH - 1) {
      const ids = this.#ids(prefix)
      if (isLeaf(prefix, ids.length)) return { count: ids.length, fingerprint: fingerprintOf(ids) }
    }
    const children = this.#children(prefix).map((child) => this.#summary(child))
    return {
      count: children.reduce((sum, { count }) => sum + count, 0),
      fingerprint: fingerprintOf(children.map(({ fingerprint }) => fingerprint)),
    }
  }
}
