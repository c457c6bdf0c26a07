import { BcastdError } from '../base/errors.ts'
import type { TimeSlice } from '../base/time-slice.ts'
import { expandOnce } from './braces.ts'
import { type Glob, matchesGlob, parseGlob, spell } from './glob.ts'
import { KIB, MIB } from './limits.ts'
import { type RawPath, rawFromText } from './raw-path.ts'

const MAX_PATTERNS = 1000
const MAX_PATTERN_BYTES = 4 * KIB
/** For all patterns together, once their braces are expanded. */
const MAX_WORDS = 10_000
const MAX_WORD_BYTES = MIB

const WILDCARD = /[*?[\\]/

/**
 * What `--only` was given. A pattern without a slash matches a name at any depth, and one that ends in a slash matches
 * no file. Each also stands for itself, so that a file's exact name selects it whatever characters are in it.
 */
export class Patterns {
  /** Names, and paths with a slash in front. These are looked up, so that a long list costs no more than a short one. */
  readonly #exact = new Map<RawPath, { files: boolean }>()
  readonly #globs: { glob: Glob; anchored: boolean; files: boolean }[] = []
  readonly #timeSlice: TimeSlice

  static async parse(texts: readonly string[], timeSlice: TimeSlice): Promise<Patterns> {
    const given = texts.map(rawFromText)
    checkPatterns(given)
    const patterns = new Patterns(timeSlice)
    for (const pattern of given) patterns.#addExact(pattern)
    for (const word of await expandBraces(given, timeSlice)) {
      if (WILDCARD.test(word)) patterns.#addGlob(word)
      else patterns.#addExact(word)
      await timeSlice.step()
    }
    return patterns
  }

  private constructor(timeSlice: TimeSlice) {
    this.#timeSlice = timeSlice
  }

  async match(path: RawPath, { isFile }: { isFile: boolean }): Promise<boolean> {
    const name = path.slice(path.lastIndexOf('/') + 1)
    const admits = (pattern?: { files: boolean }) => pattern !== undefined && (pattern.files || !isFile)
    if (admits(this.#exact.get(name)) || admits(this.#exact.get(`/${path}`))) return true
    const last = [spell(name)]
    let all: typeof last | undefined
    for (const pattern of this.#globs) {
      const names = pattern.anchored ? (all ??= path.split('/').map(spell)) : last
      if (admits(pattern) && matchesGlob(pattern.glob, names)) return true
      await this.#timeSlice.step()
    }
    return false
  }

  #addExact(word: RawPath): void {
    const { names, anchored, files } = split(word)
    const key = (anchored ? '/' : '') + names.join('/')
    if (!this.#exact.get(key)?.files) this.#exact.set(key, { files })
  }

  #addGlob(word: RawPath): void {
    const { names, anchored, files } = split(word)
    // A last `**` means a directory and all in it, and not a file of the directory's name.
    if (names.length > 1 && names.at(-1) === '**') {
      this.#globs.push({ glob: parseGlob(names), anchored, files: false })
      if (files) this.#globs.push({ glob: parseGlob([...names, '*']), anchored, files })
    } else {
      this.#globs.push({ glob: parseGlob(names), anchored, files })
    }
  }
}

function split(word: RawPath): { names: RawPath[]; anchored: boolean; files: boolean } {
  const parts = word.split('/')
  return {
    names: parts.filter((name) => name !== '' && name !== '.'),
    anchored: parts.findLastIndex((name) => name !== '') > 0,
    files: !word.endsWith('/'),
  }
}

function checkPatterns(patterns: RawPath[]): void {
  if (patterns.length > MAX_PATTERNS) throw refusal('give at most 1,000 patterns to select files by')
  for (const pattern of patterns) {
    if (pattern.length > MAX_PATTERN_BYTES) throw refusal('a pattern to select files by may have at most 4,096 bytes')
    if (!/[^/]/.test(pattern)) throw refusal('a pattern to select files by cannot be empty')
  }
}

async function expandBraces(patterns: RawPath[], timeSlice: TimeSlice): Promise<RawPath[]> {
  const words: RawPath[] = []
  const pending = [...patterns]
  let bytes = patterns.reduce((sum, pattern) => sum + pattern.length, 0)
  for (let word = pending.pop(); word !== undefined; word = pending.pop()) {
    const choices = expandOnce(word)
    if (choices) bytes -= word.length
    else words.push(word)
    for (const choice of choices ?? []) {
      bytes += choice.length
      if (words.length + pending.push(choice) > MAX_WORDS || bytes > MAX_WORD_BYTES) {
        throw refusal('braces may expand to at most 10,000 patterns, of 1 MiB in all: use * or [...] in their place')
      }
    }
    await timeSlice.step()
  }
  return words
}

const refusal = (message: string): BcastdError => new BcastdError('usage', message)
