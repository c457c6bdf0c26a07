import { failureOf } from '../api/failure.ts'
import type { Fetched } from '../api/types.ts'
import { EXIT_CODES } from '../base/errors.ts'
import { printable } from '../base/printable.ts'
import type { LiveArea } from './terminal/live.ts'
import type { Measured } from './terminal/progress-line.ts'
import { type Column, table } from './terminal/table.ts'
import { isTerminal, paint } from './terminal/text.ts'

/** Results go to standard output, and everything else to standard error. */
export class Output {
  readonly json: boolean
  #live?: LiveArea
  #hasResult = false

  constructor({ json }: { json: boolean }) {
    this.json = json
  }

  /** `lines` is the form for people. Whoever builds it makes other people's text printable. */
  result(value: unknown, lines: () => string[]): void {
    this.#print((this.json ? [JSON.stringify(value)] : lines()).map((line) => `${line}\n`).join(''))
  }

  /** A table, or a notice where it would be empty. */
  list<Row>(rows: Row[], columns: Column<Row>[], whenEmpty: string): void {
    this.result(rows, () => (rows.length > 0 ? table(columns, rows) : []))
    if (rows.length === 0 && !this.json) this.notice(whenEmpty)
  }

  /** A script needs the path as it is. A terminal must not obey what a publisher put in a file's name. */
  path(value: Pick<Fetched, 'path' | 'pathBytes'>): void {
    if (this.json || process.stdout.isTTY) return this.result(value, () => [printable(value.path)])
    const { path, pathBytes } = value
    this.#print(Buffer.concat([pathBytes ? Buffer.from(pathBytes, 'base64') : Buffer.from(path), Buffer.from('\n')]))
  }

  notice(...lines: string[]): void {
    this.#live?.clear()
    process.stderr.write(`${lines.map(printable).join('\n')}\n`)
  }

  /** Undefined unless a person is watching. */
  async live(): Promise<LiveArea | undefined> {
    if (isTerminal(process.stderr)) this.#live ??= new (await import('./terminal/live.ts')).LiveArea()
    return this.#live
  }

  /** What to call to draw a progress bar, if a person is watching. */
  async progress(label: string): Promise<((progress: Measured) => void) | undefined> {
    const live = await this.live()
    return live && ((progress) => live.progress(label, progress))
  }

  /** Returns the exit code. Standard output never carries more than one JSON document. */
  fail(error: unknown): number {
    const failure = failureOf(error)
    this.#live?.clear()
    if (this.json && !this.#hasResult) process.stdout.write(`${JSON.stringify(failure)}\n`)
    process.stderr.write(`${paint('bcastd:', 'red', process.stderr)} ${printable(failure.error.message)}\n`)
    return EXIT_CODES[failure.error.code]
  }

  close(): void {
    this.#live?.clear()
  }

  #print(result: string | Buffer): void {
    this.#live?.clear()
    this.#hasResult = true
    if (result.length > 0) process.stdout.write(result)
  }
}
