// Finds where bytes lie in the base, wherever they have moved. The base is fingerprinted at every `stride`th address,
// and the target at every address. So what they share is found if it is a few strides long.
import { KIB } from '../content/limits.ts'
import type { VersionReader } from './version.ts'

export interface Fingerprint {
  /** How many bytes one is taken of. */
  size: number
  /** An anchor has the prints of this many addresses in a row, since only some of them may be worth anything. */
  phases: number
  /** Sets `prints[n]` to that of the bytes from `start + n` on, as far as they fit before `end`. 0 says nothing. */
  roll(bytes: Uint8Array, start: number, end: number, prints: Int32Array): void
}

const MULTIPLIER = 0x2f0b4c47
const EXACT_SIZE = 32
/** What the byte that leaves the window has been multiplied by. */
const OLDEST = Number(BigInt.asIntN(32, BigInt(MULTIPLIER) ** BigInt(EXACT_SIZE)))

/** A rolling hash. Its window is short enough to fit, mostly, between the weights that one training step changes. */
export const EXACT: Fingerprint = {
  size: EXACT_SIZE,
  phases: 1,
  roll(bytes, start, end, prints) {
    let hash = 0
    for (let at = start; at < start + EXACT_SIZE; at++) hash = (Math.imul(hash, MULTIPLIER) + bytes[at]!) | 0
    prints[0] = hash
    for (let at = start; at + EXACT_SIZE < end; at++) {
      hash = (Math.imul(hash, MULTIPLIER) + (bytes[at + EXACT_SIZE]! - Math.imul(bytes[at]!, OLDEST))) | 0
      prints[at - start + 1] = hash
    }
  },
}

const SIGNS_SIZE = 4 * 31 + 1

/** The top bit of every fourth byte. Tuning changes nearly every weight but few signs, whatever the weights' width. */
export const SIGNS: Fingerprint = {
  size: SIGNS_SIZE,
  phases: 4,
  roll(bytes, start, end, prints) {
    const filled = start + SIGNS_SIZE - 1
    for (let phase = 0; phase < 4 && filled + phase < end; phase++) {
      let signs = 0
      let at = start + phase
      for (; at < filled; at += 4) signs = (signs << 1) | (bytes[at]! >> 7)
      for (; at < end; at += 4) prints[at - filled] = signs = (signs << 1) | (bytes[at]! >> 7)
    }
  },
}

/** Anchors that are closer than this are cheaper to read together, with all that lies between. */
const READ_APART_FROM = 16 * KIB
const READ_SIZE = 256 * KIB
const BATCH = 8 * KIB
/** Stands for the place of a print that several anchors have. */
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
  /** A hash table of pairs: a print and its place, by anchor and phase. A print whose slot is taken is dropped. */
  readonly #slots: Int32Array
  readonly #slotShift: number
  readonly #prints = new Int32Array(BATCH)

  constructor(base: VersionReader, fingerprint: Fingerprint, stride: number) {
    // An odd stride meets elements and records at each of their bytes in turn.
    this.stride = Math.floor(stride / 2) * 2 + 1
    this.#fingerprint = fingerprint
    const { size, phases } = fingerprint
    const count = Math.ceil(base.end / this.stride)
    // Most looks find nothing, and are quickest if their slot is empty. So a small table is given more room.
    const slotBits = Math.ceil(Math.log2(Math.max(2 * count * phases, 2 ** 16)))
    this.#slots = new Int32Array(2 << slotBits)
    this.#slotShift = 32 - slotBits

    const perRead = this.stride < READ_APART_FROM ? Math.min(count, Math.floor(READ_SIZE / this.stride)) : 1
    const span = size + phases - 1
    const bytes = Buffer.allocUnsafe(Math.max(0, perRead - 1) * this.stride + span)
    for (let anchor = 0; anchor < count; anchor++) {
      const at = (anchor % perRead) * this.stride
      if (at === 0) base.read(anchor * this.stride, bytes)
      fingerprint.roll(bytes, at, at + span, this.#prints)
      for (let phase = 0; phase < phases; phase++) this.#add(this.#prints[phase]!, anchor * phases + phase)
    }
  }

  /** Where `bytes` have an anchor's print, from `start` up to `end`. Some hits are chance. One search at a time. */
  *search(bytes: Uint8Array, start: number, end: number, maxHits: number): Generator<Hit> {
    const { size } = this.#fingerprint
    const stop = Math.min(end, bytes.length - size + 1)
    for (let from = start, hits = 0; from < stop; from += BATCH) {
      const count = Math.min(BATCH, stop - from)
      this.#fingerprint.roll(bytes, from, from + count + size - 1, this.#prints)
      for (let at = this.#nextHit(0, count); at < count; at = this.#nextHit(at + 1, count)) {
        yield { at: from + at, address: this.#addressOf(this.#prints[at]!) }
        if (++hits === maxHits) return
      }
    }
  }

  #nextHit(from: number, count: number): number {
    const prints = this.#prints
    const slots = this.#slots
    const slotShift = this.#slotShift
    for (let at = from; at < count; at++) {
      const print = prints[at]!
      const slot = slotOf(print, slotShift)
      if (slots[slot] === print && print !== 0 && slots[slot + 1] !== AMBIGUOUS) return at
    }
    return count
  }

  #addressOf(print: number): number {
    const { phases } = this.#fingerprint
    const place = this.#slots[slotOf(print, this.#slotShift) + 1]!
    return Math.floor(place / phases) * this.stride + (place % phases)
  }

  #add(print: number, place: number): void {
    const slot = slotOf(print, this.#slotShift)
    if (this.#slots[slot] === print) this.#slots[slot + 1] = AMBIGUOUS
    else if (this.#slots[slot] === 0) {
      this.#slots[slot] = print
      this.#slots[slot + 1] = place
    }
  }
}

const slotOf = (print: number, shift: number): number => (Math.imul(print, 0x61c88647) >>> shift) << 1
