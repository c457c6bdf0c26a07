import { Anchors, EXACT, SIGNS } from './anchors.ts'
import { type VersionReader, Window } from './version.ts'

/** Their table takes 8 MiB. */
const MAX_FINE_ANCHORS = 2 ** 19
const MIN_STRIDE = 256

/** The base, as the maker of a patch searches it. Each set of anchors is taken when it is first needed. */
export class Base {
  readonly size: number
  readonly #reader: VersionReader
  readonly #window: Window
  #fine?: Anchors
  #coarse?: Anchors
  #signs?: Anchors

  constructor(reader: VersionReader) {
    this.size = reader.end
    this.#reader = reader
    this.#window = new Window(reader)
  }

  /** The result is good until the next call. */
  at(address: number, length: number): Buffer {
    return this.#window.at(address, length)
  }

  /** These cost a read of the whole base. */
  get fineAnchors(): Anchors {
    return (this.#fine ??= new Anchors(this.#reader, EXACT, Math.max(MIN_STRIDE, this.size / MAX_FINE_ANCHORS)))
  }

  get coarseAnchors(): Anchors {
    return (this.#coarse ??= new Anchors(this.#reader, EXACT, this.#coarseStride))
  }

  get signAnchors(): Anchors {
    return (this.#signs ??= new Anchors(this.#reader, SIGNS, this.#coarseStride))
  }

  /** Makes taking the anchors cost about as much as searching a dozen strides does. */
  get #coarseStride(): number {
    return Math.max(MIN_STRIDE, 12 * Math.sqrt(this.size))
  }
}
