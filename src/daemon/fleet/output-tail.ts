import type { Readable } from 'node:stream'
import { stripVTControlCharacters } from 'node:util'
import { printable } from '../../base/printable.ts'

const MAX_LENGTH = 1000
/** More is kept than is given, since colours and blank lines are dropped. */
const KEPT_LENGTH = 4 * MAX_LENGTH

/** The end of what a program prints, as plain lines. */
export class OutputTail {
  #kept = ''

  constructor(streams: Readable[]) {
    for (const stream of streams) {
      stream.setEncoding('utf8').on('data', (text: string) => (this.#kept = (this.#kept + text).slice(-KEPT_LENGTH)))
    }
  }

  get text(): string {
    const lines = stripVTControlCharacters(this.#kept)
      .replaceAll('\t', '  ')
      .split(/[\r\n]+/)
    return lines.map(printable).join('\n').trim().slice(-MAX_LENGTH).toWellFormed()
  }
}
