import { createHash } from 'node:crypto'

/** Choices that are the same for the same seed. */
export class Dice {
  readonly #seed: string
  #rolls = 0

  constructor(seed: string) {
    this.#seed = seed
  }

  /** A whole number from 0 to one less than `bound`. */
  below(bound: number): number {
    return (
      createHash('sha256')
        .update(`${this.#seed}/${this.#rolls++}`)
        .digest()
        .readUIntBE(0, 6) % bound
    )
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)]
  }

  weighted<Name extends string>(weights: Record<Name, number>): Name {
    const names = Object.keys(weights) as Name[]
    return this.pick(names.flatMap((name) => Array<Name>(weights[name]).fill(name)))
  }
}
