import { KIB } from '../content/limits.ts'
import type { Base } from './base.ts'
import type { Guesses } from './guesses.ts'
import type { Span } from './segment.ts'

/** Bytes that line up with the base's, at their address plus `shift`. */
export interface Match extends Span {
  shift: number
}

/** Equal bytes that bear out a shift which was expected, and one which a search has found. */
const MIN_EXPECTED = 24
const MIN_FOUND = 64
/** The long one tells apart records that are nearly alike. The short one fits between changes. */
const NEEDLES = [256, 32]
/** How far off the last match's shift they are looked for. */
const NEARBY = 2 * KIB
/** Most edits are over by then. A search by anchors waits that long, since in a table it has many false hits. */
const SHORT_EDIT = 128
/** After a miss, the next look is as far on as the last match is behind, within these bounds. */
const SKIP = { least: 32, most: 128 * KIB }
/** Fewer bytes between two matches of one shift were changed in place. */
const IN_PLACE = 256
/** After this many such changes in a row, a match leaps on with a probe now and then. */
const STREAK = 6
const LEAP = { least: KIB, most: 32 * KIB, total: 512 * KIB }
const PROBE_SIZE = 64
/** The fine anchors are taken once this share of the base's size has found no match without them. */
const PATIENCE = 1 / 2048
/** A search by anchors covers this many strides, since changes spoil some anchors. */
const STRIDES = 8
const MAX_HITS = 32
/** A match makes up for one miss with each so many of its bytes. */
const MISS_COST = 128

/** Lines the target up with the base by content, one segment after another. */
export class Matcher {
  readonly #base: Base
  readonly #guesses: Guesses
  /** That of the last match. */
  #shift = 0
  #streak = 0
  #unmatchedBytes = 0
  #target: Buffer = Buffer.alloc(0)
  #address = 0

  constructor(base: Base, guesses: Guesses) {
    this.#base = base
    this.#guesses = guesses
  }

  /** In order, and not overlapping. `target` lies at `address`. */
  match(target: Buffer, address: number): Match[] {
    this.#target = target
    this.#address = address
    const matches: Match[] = []
    for (let at = 0, misses = 0; at < target.length;) {
      const last = matches.at(-1)
      const lostAt = last?.end ?? 0
      const guess = this.#guesses.at(address + at)
      const limit = Math.min(target.length, guess.end - address)
      if (guess.isSure) {
        matches.push({ start: at, end: limit, shift: guess.shift! })
        at = limit
        continue
      }
      // Misses that matches do not make up for lengthen the skips, which bounds the time that a segment can take.
      const skip = Math.min(SKIP.most, Math.max(at - lostAt, SKIP.least + (misses >> 1)))
      const next = Math.min(limit, at + skip)
      let match = this.#findNear({ start: at, end: limit }, lostAt, guess.shift)
      if (at - lostAt >= SHORT_EDIT || next === limit) match ??= this.#findFar(at, next, limit)
      if (!match) {
        this.#unmatchedBytes += next - at
        misses++
        at = next
        continue
      }
      this.#extendBack(match, lostAt)
      const goesOn = match.shift === (last?.shift ?? this.#shift) && match.start - lostAt < IN_PLACE
      this.#streak = goesOn ? this.#streak + 1 : 0
      this.#shift = match.shift
      if (this.#streak >= STREAK) this.#leap(match, limit)
      if (last && goesOn) last.end = match.end
      else matches.push(match)
      misses = Math.max(0, misses - Math.floor((match.end - match.start) / MISS_COST))
      at = match.end
    }
    return matches
  }

  /** The longest match from `start` on: as guessed, in step with the last one, or a little off that. */
  #findNear({ start, end: limit }: Span, lostAt: number, guess = this.#shift): Match | undefined {
    let best: Match | undefined
    const consider = (shift: number, least: number) => {
      const end = this.#endOfEqual(start, limit, shift)
      if (end - start >= least && end > (best?.end ?? 0)) best = { start, end, shift }
    }
    for (const shift of new Set([guess, this.#shift])) consider(shift, Math.min(MIN_EXPECTED, limit - start))
    for (const length of NEEDLES) {
      if (best && (best.end === limit || best.end - start >= 2 * length)) break
      const shift = start + length <= limit ? this.#findNeedle(start, length, lostAt) : undefined
      if (shift !== undefined) consider(shift, MIN_FOUND)
    }
    return best
  }

  #findNeedle(start: number, length: number, lostAt: number): number | undefined {
    // All since the last match may have been inserted.
    const behind = NEARBY + Math.min(start - lostAt, 2 * NEARBY)
    const nearby = this.#base.at(this.#address + start + this.#shift - behind, behind + NEARBY + length)
    const found = nearby.indexOf(this.#target.subarray(start, start + length))
    return found < 0 ? undefined : this.#shift - behind + found
  }

  /** A match anywhere in the base, for bytes between `start` and `end`. */
  #findFar(start: number, end: number, limit: number): Match | undefined {
    if (this.#unmatchedBytes < PATIENCE * this.#base.size) return undefined
    const anchors = this.#base.fineAnchors
    const hits = anchors.search(this.#target, start, Math.min(end, start + STRIDES * anchors.stride), MAX_HITS)
    for (const { at, address } of hits) {
      const shift = address - this.#address - at
      const match = { start: at, end: this.#endOfEqual(at, limit, shift), shift }
      if (match.end - at >= MIN_FOUND) return match
    }
    return undefined
  }

  #endOfEqual(start: number, limit: number, shift: number): number {
    for (let at = start, length = 256; at < limit; at += length, length = Math.min(4 * length, 64 * KIB)) {
      const ours = this.#target.subarray(at, Math.min(limit, at + length))
      const theirs = this.#theirs(at, ours.length, shift)
      if (!ours.equals(theirs)) return at + firstDifference(ours, theirs)
    }
    return limit
  }

  /** Over bytes that are mostly the same, and then over those that are. */
  #extendBack(match: Match, floor: number): void {
    while (match.start - floor >= PROBE_SIZE && this.#isClose(match.start - PROBE_SIZE, match.shift))
      match.start -= PROBE_SIZE
    const from = Math.max(floor, match.start - PROBE_SIZE)
    if (from === match.start) return
    const theirs = this.#theirs(from, match.start - from, match.shift)
    while (match.start > from && this.#target[match.start - 1] === theirs[match.start - 1 - from]) match.start--
  }

  /** Leaps grow while probes find bytes that are mostly the same. What lies between is only assumed to be. */
  #leap(match: Match, limit: number): void {
    const stop = Math.min(limit, match.end + LEAP.total)
    for (let leap = LEAP.least; stop - match.end >= PROBE_SIZE;) {
      const end = Math.min(stop, match.end + leap)
      if (this.#isClose(end - PROBE_SIZE, match.shift)) {
        match.end = end
        leap = Math.min(2 * leap, LEAP.most)
      } else if (leap > LEAP.least) {
        leap = LEAP.least
      } else {
        this.#streak = 0
        return
      }
    }
  }

  #isClose(at: number, shift: number): boolean {
    const theirs = this.#theirs(at, PROBE_SIZE, shift)
    let different = 0
    for (let offset = 0; offset < PROBE_SIZE; offset++) if (theirs[offset] !== this.#target[at + offset]) different++
    return different <= PROBE_SIZE / 4
  }

  #theirs(at: number, length: number, shift: number): Buffer {
    return this.#base.at(this.#address + at + shift, length)
  }
}

/** There must be one. */
function firstDifference(ours: Uint8Array, theirs: Uint8Array): number {
  let at = 0
  while (ours[at] === theirs[at]) at++
  return at
}
