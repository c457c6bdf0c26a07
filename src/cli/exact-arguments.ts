import { readFileSync } from 'node:fs'
import { rawToExactText, rawToText } from '../content/raw-path.ts'

/** The command's arguments. Node replaces bytes that are not UTF-8, which would name another file; the kernel has them. */
export function exactArguments(): string[] {
  const given = process.argv.slice(2)
  if (!given.some((word) => word.includes('\uFFFD'))) return given
  const words = readFileSync('/proc/self/cmdline', 'latin1').split('\0').slice(0, -1)
  // A process title overwrites them there.
  return given.map((word, index) => {
    const raw = words.at(index - given.length) ?? ''
    return rawToText(raw) === word ? rawToExactText(raw) : word
  })
}
