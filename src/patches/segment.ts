// A segment's format. Its stretches say where each of its bytes comes from, and its edits then change some of them.
import { reader, writer } from 'protons-runtime'
import { compress, decompress } from '../base/zstd.ts'
import { asBuffer } from '../content/hash.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import { type Coding, MAX_GROWTH, type Streams, subtract } from './differences.ts'
import { demand, MalformedPatch } from './malformed.ts'
import { SEGMENT_SIZE } from './patch-index.ts'

export const MAX_EDIT_SIZE = BLOCK_SIZE
/** Of stretches, and of edits, in one segment. */
const MAX_STEPS = 2 ** 16
/** Streams are compressed in chunks, which bounds what each can unpack to. */
const CHUNK_SIZE = BLOCK_SIZE
const CODINGS = ([1, 2, 4] as const).flatMap((width) => [false, true].map((dense): Coding => ({ width, dense })))

/** Counted from the segment's first byte. */
export interface Span {
  start: number
  end: number
}

/** Bytes of the base, at their address in the target plus `shift`, or else bytes that the patch brings. */
export type Stretch = Span & ({ shift: number; literal?: undefined } | { shift?: undefined; literal: Uint8Array })

export interface Edit extends Span {
  coding: Coding
  streams: Streams<Uint8Array>
}

export interface Segment {
  /** End to end, over the whole segment. */
  stretches: Stretch[]
  /** In order, and not overlapping. */
  edits: Edit[]
  /** About how much memory all that takes. */
  weight: number
}

/** Gathers one segment at a time, from its first byte to its last. */
export class SegmentWriter {
  #stretches: (Span & { shift?: number })[] = []
  #edits: (Span & { coding: Coding; counts: Streams<number> })[] = []
  readonly #streams = eachStream(() => Buffer.allocUnsafeSlow(MAX_GROWTH * SEGMENT_SIZE))
  #used = eachStream(() => 0)

  reset(): void {
    this.#stretches = []
    this.#edits = []
    this.#used = eachStream(() => 0)
  }

  /** The next bytes come from the base, or without `shift` from the patch. */
  append(length: number, shift?: number): void {
    const last = this.#stretches.at(-1)
    const start = last?.end ?? 0
    if (last && last.shift === shift) last.end += length
    else if (length > 0) this.#stretches.push({ start, end: start + length, shift })
  }

  /** Turns `base`, which was appended at `start`, into `target`. Both are whole elements. */
  edit(start: number, target: Uint8Array, base: Uint8Array, coding: Coding): void {
    const room = eachStream((stream) => this.#streams[stream].subarray(this.#used[stream]))
    const counts = subtract(target, base, coding, room)
    if (counts.every((count) => count === 0)) return
    this.#used = eachStream((stream) => this.#used[stream] + counts[stream])
    this.#edits.push({ start, end: start + target.length, coding, counts })
  }

  /** Literals are taken from `target`. Returns nothing if the segment would break the format's limits. */
  finish(target: Uint8Array): Uint8Array | undefined {
    if (Math.max(this.#stretches.length, this.#edits.length) > MAX_STEPS) return undefined
    const literals = this.#stretches.flatMap(({ start, end, shift }) =>
      shift === undefined ? [target.subarray(start, end)] : [],
    )
    const differences = eachStream((stream) => this.#streams[stream].subarray(0, this.#used[stream]))
    const packed = pack([this.#encodeSteps(), Buffer.concat(literals), ...differences])
    return packed.length <= SEGMENT_SIZE ? packed : undefined
  }

  #encodeSteps(): Uint8Array {
    const steps = writer()
    let lastShift = 0
    for (const { start, end, shift } of this.#stretches) {
      steps.uint32((end - start) * 2 + Number(shift === undefined))
      if (shift !== undefined) steps.sint64Number(shift - lastShift)
      lastShift = shift ?? lastShift
    }
    let lastEnd = 0
    for (const { start, end, coding, counts } of this.#edits) {
      const code = CODINGS.findIndex(({ width, dense }) => width === coding.width && dense === coding.dense)
      for (const field of [start - lastEnd, end - start, code, ...counts]) steps.uint32(field)
      lastEnd = end
    }
    return steps.finish()
  }
}

/** `size` is how many bytes it rebuilds. */
export function parseSegment(bytes: Uint8Array, size: number): Segment {
  try {
    const packed = reader(bytes)
    const [steps, literals] = [reader(unpackStream(packed)), new Cutter(unpackStream(packed))]
    const differences = eachStream(() => new Cutter(unpackStream(packed)))
    const stretches = parseStretches(steps, literals, size)
    const edits = parseEdits(steps, differences, size)
    const streamBytes = [literals, ...differences].reduce((sum, { length }) => sum + length, 0)
    return { stretches, edits, weight: streamBytes + 128 * (stretches.length + 4 * edits.length) }
  } catch (cause) {
    throw cause instanceof MalformedPatch ? cause : new MalformedPatch('a segment cannot be unpacked', { cause })
  }
}

type Fields = ReturnType<typeof reader>

const eachStream = <Each>(make: (stream: 0 | 1 | 2) => Each): Streams<Each> => [make(0), make(1), make(2)]

function parseStretches(steps: Fields, literals: Cutter, size: number): Stretch[] {
  const stretches: Stretch[] = []
  for (let start = 0, shift = 0; start < size; start = stretches.at(-1)!.end) {
    const field = steps.uint32()
    const end = start + (field >>> 1)
    demand(end > start && end <= size && stretches.length < MAX_STEPS, 'its stretches do not fit a segment')
    if (field & 1) stretches.push({ start, end, literal: literals.cut(end - start) })
    else stretches.push({ start, end, shift: (shift += steps.sint64Number()) })
    demand(Math.abs(shift) < 2 ** 48, 'a shift is out of range')
  }
  return stretches
}

function parseEdits(steps: Fields, differences: Streams<Cutter>, size: number): Edit[] {
  const edits: Edit[] = []
  while (steps.pos < steps.len) {
    const start = (edits.at(-1)?.end ?? 0) + steps.uint32()
    const length = steps.uint32()
    const coding = CODINGS[steps.uint32()]
    demand(coding !== undefined && length % coding.width === 0, 'an edit has an impossible coding')
    demand(length <= MAX_EDIT_SIZE && start + length <= size && edits.length < MAX_STEPS, 'its edits do not fit')
    const streams = eachStream((stream) => differences[stream].cut(steps.uint32()))
    demand(
      streams.every((stream) => stream.length <= MAX_GROWTH * length),
      'an edit has too many differences',
    )
    edits.push({ start, end: start + length, coding, streams })
  }
  return edits
}

function pack(streams: Uint8Array[]): Uint8Array {
  const packed = writer()
  for (const stream of streams) {
    packed.uint32(stream.length)
    for (const chunk of chunksOf(stream)) {
      const compressed = compress(chunk)
      packed.bytes(compressed.length < chunk.length ? compressed : chunk)
    }
  }
  return packed.finish()
}

function unpackStream(packed: Fields): Uint8Array {
  const length = packed.uint32()
  demand(length <= MAX_GROWTH * SEGMENT_SIZE, 'a stream is too long')
  const stream = Buffer.allocUnsafe(length)
  for (const chunk of chunksOf(stream)) {
    const stored = asBuffer(packed.bytes())
    const plain = stored.length === chunk.length ? stored : decompress(stored)
    demand(plain.length === chunk.length, 'a chunk has the wrong length')
    chunk.set(plain)
  }
  return stream
}

function* chunksOf(stream: Uint8Array): Generator<Buffer> {
  for (let at = 0; at < stream.length; at += CHUNK_SIZE) yield asBuffer(stream.subarray(at, at + CHUNK_SIZE))
}

/** Hands out a stream's bytes in order. */
class Cutter {
  readonly length: number
  #rest: Uint8Array

  constructor(stream: Uint8Array) {
    this.length = stream.length
    this.#rest = stream
  }

  cut(length: number): Uint8Array {
    demand(length <= this.#rest.length, 'a stream is too short')
    const bytes = this.#rest.subarray(0, length)
    this.#rest = this.#rest.subarray(length)
    return bytes
  }
}
