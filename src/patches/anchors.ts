// Finds where bytes lie in the base, wherever they have moved. The base is fingerprinted at every `stride`th address and
// the target at every address, so whatever they share is found if it is longer than the stride.
import { KIB, MIB } from '../content/limits.ts'
import { type VersionReader, Window } from './version.ts'

export interface Fingerprint {
  /** How many bytes one is taken of. */
  size: number
  /** Sets `prints[n]` to that of the bytes from `n` on. 0 stands for bytes that say nothing. */
  roll(bytes: Uint8Array, prints: Int32Array): void
}

const MULTIPLIER = 0x2f0b4c47
const EXACT_SIZE = 32
/** What the byte that leaves the window has been multiplied by. */
const OLDEST = Number(BigInt.asIntN(32, BigInt(MULTIPLIER) ** BigInt(EXACT_SIZE)))

/** A rolling hash. Its window is short enough to fit, mostly, between the weights that one training step changes. */
export const EXACT: Fingerprint = {
  size: EXACT_SIZE,
  roll(bytes, prints) {
    let hash = 0
    for (let at = 0; at < EXACT_SIZE; at++) hash = (Math.imul(hash, MULTIPLIER) + bytes[at]!) | 0
    prints[0] = hash
    for (let at = EXACT_SIZE; at < bytes.length; at++) {
      hash = (Math.imul(hash, MULTIPLIER) + (bytes[at]! - Math.imul(bytes[at - EXACT_SIZE]!, OLDEST))) | 0
      prints[at - EXACT_SIZE + 1] = hash
    }
  },
}

const SIGNS_SIZE = 4 * 31 + 1

/** The top bit of every fourth byte. Tuning changes nearly every weight but few signs, whatever the weights' width. */
export const SIGNS: Fingerprint = {
  size: SIGNS_SIZE,
  roll(bytes, prints) {
    for (let first = 0; first < 4 && first + SIGNS_SIZE <= bytes.length; first++) {
      let signs = 0
      let at = first
      for (; at < first + SIGNS_SIZE - 1; at += 4) signs = (signs << 1) | (bytes[at]! >> 7)
      for (; at < bytes.length; at += 4) prints[at - SIGNS_SIZE + 1] = signs = (signs << 1) | (bytes[at]! >> 7)
    }
  },
}

/** Anchors that are closer than this are cheaper to read together, with all that lies between. */
const READ_APART_FROM = 16 * KIB
const BATCH = 8 * KIB
/** In place of an anchor's number: several have this print, so it places nothing. */
const AMBIGUOUS = -1

export interface Hit {
  /** In the bytes that were searched. */
  at: number
  /** In the base. */
  address: number
}

export class Anchors {
  readonly stride: number
  readonly #fingerprint: Fingerprint
  /** A hash table of pairs: a print and its anchor's number. An anchor whose slot is taken is dropped. */
  readonly #slots: Int32Array
  readonly #slotShift: number
  readonly #prints = new Int32Array(BATCH)

  constructor(base: VersionReader, fingerprint: Fingerprint, stride: number) {
    // An odd stride meets elements and records at each of their bytes in turn.
    this.stride = Math.floor(stride / 2) * 2 + 1
    this.#fingerprint = fingerprint
    const count = Math.ceil(base.end / this.stride)
    // Most looks find nothing, and are quickest if their slot is empty. So a small table is given more room.
    const slotBits = Math.ceil(Math.log2(Math.max(2 * count, 2 ** 16)))
    this.#slots = new Int32Array(2 << slotBits)
    this.#slotShift = 32 - slotBits

    const window = new Window(base)
    const perRead = this.stride < READ_APART_FROM ? Math.floor(MIB / 4 / this.stride) : 1
    for (let first = 0; first < count; first += perRead) {
      const bytes = window.at(first * this.stride, (perRead - 1) * this.stride + fingerprint.size)
      for (let anchor = first, at = 0; at < bytes.length; anchor++, at += this.stride) {
        fingerprint.roll(bytes.subarray(at, at + fingerprint.size), this.#prints)
        this.#add(this.#prints[0]!, anchor)
      }
    }
  }

  /** Where `bytes` have an anchor's print, from `start` up to `end`. Some hits are chance. One search at a time. */
  *search(bytes: Uint8Array, start: number, end: number): Generator<Hit> {
    const { size } = this.#fingerprint
    const stop = Math.min(end, bytes.length - size + 1)
    for (let from = start; from < stop; from += BATCH) {
      const count = Math.min(BATCH, stop - from)
      this.#fingerprint.roll(bytes.subarray(from, from + count + size - 1), this.#prints)
      for (let at = this.#nextHit(0, count); at < count; at = this.#nextHit(at + 1, count))
        yield { at: from + at, address: this.#slots[this.#slotOf(this.#prints[at]!) + 1]! * this.stride }
    }
  }

  #nextHit(from: number, count: number): number {
    const prints = this.#prints
    const slots = this.#slots
    for (let at = from; at < count; at++) {
      const print = prints[at]!
      const slot = this.#slotOf(print)
      if (slots[slot] === print && print !== 0 && slots[slot + 1] !== AMBIGUOUS) return at
    }
    return count
  }

  #add(print: number, anchor: number): void {
    const slot = this.#slotOf(print)
    if (this.#slots[slot] === print) this.#slots[slot + 1] = AMBIGUOUS
    else if (this.#slots[slot] === 0) {
      this.#slots[slot] = print
      this.#slots[slot + 1] = anchor
    }
  }

  #slotOf(print: number): number {
    return (Math.imul(print, 0x9e3779b1 | 0) >>> this.#slotShift) << 1
  }
}
