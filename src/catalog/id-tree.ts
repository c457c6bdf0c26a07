import { sha256 } from '../content/hash.ts'
import { Groups } from './groups.ts'

/** Hex digits in a leaf's prefix. That gives 4,096 leaves, of about 25 ids each in a full catalog. */
const DEPTH = 3
const DIGITS = '0123456789abcdef'.split('')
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

export const isPrefix = (text: string): boolean => text.length <= DEPTH && /^[0-9a-f]*$/.test(text)

/** A hash tree over record ids, with which two nodes find where they differ without listing what they share. */
export class IdTree {
  readonly #leaves = new Groups<string, string>()
  readonly #counts = new Map<string, number>()
  /** Worked out when asked for, so a change costs no hashing. */
  readonly #fingerprints = new Map<string, string>()

  add(id: string): void {
    this.#leaves.add(id.slice(0, DEPTH), id)
    this.#recount(id, 1)
  }

  delete(id: string): void {
    this.#leaves.delete(id.slice(0, DEPTH), id)
    this.#recount(id, -1)
  }

  branch(prefix: string): Branch {
    return { prefix, fingerprint: this.#fingerprint(prefix) }
  }

  /** Says more about each of another node's branches that differs here: its ids, or else its children. */
  differences(theirs: Branch[]): Differences {
    const differing = this.differing(theirs).map(({ prefix }) => prefix)
    const isSmall = (prefix: string): boolean => prefix.length === DEPTH || this.#count(prefix) <= FEW_IDS
    const children = differing.filter((prefix) => !isSmall(prefix)).flatMap((prefix) => this.#children(prefix))
    return {
      ids: differing.filter(isSmall).flatMap((prefix) => this.#ids(prefix)),
      branches: children.map((prefix) => this.branch(prefix)),
    }
  }

  /** This tree's side of each of another node's branches that differs. */
  differing(theirs: Branch[]): Branch[] {
    return theirs
      .filter(({ prefix, fingerprint }) => this.#fingerprint(prefix) !== fingerprint)
      .map(({ prefix }) => this.branch(prefix))
  }

  #count(prefix: string): number {
    return this.#counts.get(prefix) ?? 0
  }

  #children(prefix: string): string[] {
    return DIGITS.map((digit) => prefix + digit).filter((child) => this.#count(child) > 0)
  }

  #ids(prefix: string): string[] {
    if (prefix.length === DEPTH) return this.#leaves.get(prefix).sort()
    return this.#children(prefix).flatMap((child) => this.#ids(child))
  }

  #fingerprint(prefix: string): string {
    let fingerprint = this.#fingerprints.get(prefix)
    if (fingerprint === undefined) {
      const parts =
        prefix.length === DEPTH ? this.#ids(prefix) : this.#children(prefix).map((child) => this.#fingerprint(child))
      fingerprint = sha256(Buffer.from(parts.join(''))).slice(0, FINGERPRINT_DIGITS)
      this.#fingerprints.set(prefix, fingerprint)
    }
    return fingerprint
  }

  #recount(id: string, change: number): void {
    for (let length = 0; length <= DEPTH; length++) {
      const prefix = id.slice(0, length)
      this.#counts.set(prefix, this.#count(prefix) + change)
      this.#fingerprints.delete(prefix)
    }
  }
}
