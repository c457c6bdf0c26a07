import { bisect } from '../base/range-set.ts'
import type { PlacedFile } from '../content/layout.ts'
import { MIB } from '../content/limits.ts'
import { parentOf } from '../content/raw-path.ts'
import { type Tensor, tensorsOf } from './safetensors.ts'
import type { VersionReader } from './version.ts'

/** In a version. Further files are taken as ordinary ones, so that memory is bounded. */
const MAX_TENSORS = 250_000
/** A smaller file is opened to look for tensors only if its name promises some. */
const SNIFF_FROM = MIB

/** Up to address `end`, the target's bytes are likely to be found in the base at their address plus `shift`. */
export interface Guess {
  end: number
  shift?: number
  /** They are a tensor that the base has too, so there is no need to search. */
  isSure?: boolean
}

/** Lines two versions up by what their names say: tensors by name, and files by path or else by size. */
export class Guesses {
  /** End to end, from address 0. */
  readonly #guesses: Guess[] = []

  constructor(base: VersionReader, target: VersionReader) {
    const byPath = new Map(base.layout.files.map((file) => [file.entry.path, file]))
    const bySize = new Map(base.layout.files.map((file) => [file.entry.size, file]))
    const byName = new Map<string, Tensor>()
    for (const [file, tensors] of tensorsByFile(base)) {
      for (const tensor of tensors) for (const key of keysOf(file, tensor)) byName.set(key, tensor)
    }

    for (const [file, tensors] of tensorsByFile(target)) {
      const earlier = byPath.get(file.entry.path) ?? bySize.get(file.entry.size)
      const fileShift = earlier && earlier.address - file.address
      this.#guesses.push({ end: tensors[0]?.address ?? file.address + file.entry.size, shift: fileShift })
      for (const tensor of tensors) {
        const namesake = keysOf(file, tensor)
          .map((key) => byName.get(key))
          .find((found) => found?.dtype === tensor.dtype)
        const shift = namesake ? namesake.address - tensor.address : fileShift
        this.#guesses.push({ end: tensor.address + tensor.size, shift, isSure: namesake !== undefined })
      }
    }
  }

  at(address: number): Guess {
    const guesses = this.#guesses
    return guesses[bisect(guesses.length, (index) => guesses[index]!.end > address)] ?? { end: Infinity }
  }
}

/** Nearest first: a pipeline's models, each in a folder of its own, may use the same names. */
const keysOf = ({ entry: { path } }: PlacedFile, { name }: Tensor): string[] => [
  `file ${path}\0${name}`,
  `folder ${parentOf(path)}\0${name}`,
  `name ${name}`,
]

function* tensorsByFile(version: VersionReader): Generator<[PlacedFile, Tensor[]]> {
  let count = 0
  for (const file of version.layout.files) {
    const { path, size } = file.entry
    const mayHaveTensors = path === '' || path.endsWith('.safetensors') || size >= SNIFF_FROM
    const tensors = mayHaveTensors && count < MAX_TENSORS ? tensorsOf(version, file) : []
    count += tensors.length
    yield [file, tensors]
  }
}
