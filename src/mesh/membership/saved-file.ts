import type { Logger } from 'pino'
import { messageOf } from '../../base/errors.ts'
import { readIfPresent, writePrivateJson } from '../home-files.ts'

const FORMAT = 1
const SAVE_GAP_MS = 1000

/** A JSON file that follows something in memory. Trouble with it is logged, and stops nothing. */
export class SavedFile<Content extends object> {
  readonly #log: Logger
  readonly #path: string
  readonly #content: () => Content
  #saving = Promise.resolve()
  #cooling: NodeJS.Timeout | undefined
  #changed = false

  constructor({ log, content }: { log: Logger; content: () => Content }, path: string) {
    this.#log = log
    this.#path = path
    this.#content = content
  }

  /** Says whether there was a file that `take` accepted. */
  async load(take: (content: Content) => void): Promise<boolean> {
    try {
      const text = await readIfPresent(this.#path)
      if (text === undefined) return false
      const saved = JSON.parse(text) as Content & { version: number }
      if (saved.version !== FORMAT) throw new Error(`its format is version ${saved.version}`)
      take(saved)
      return true
    } catch (error) {
      this.#log.warn(`ignored ${this.#path}: ${messageOf(error)}`)
      return false
    }
  }

  /** The first change is written at once, so that it survives a crash. Those that follow it are gathered. */
  save(): void {
    this.#changed = true
    if (this.#cooling) return
    this.#write()
    this.#cooling = setTimeout(() => {
      this.#cooling = undefined
      if (this.#changed) this.save()
    }, SAVE_GAP_MS).unref()
  }

  async close(): Promise<void> {
    clearTimeout(this.#cooling)
    if (this.#changed) this.#write()
    await this.#saving
  }

  #write(): void {
    this.#changed = false
    this.#saving = this.#saving
      .then(() => writePrivateJson(this.#path, { version: FORMAT, ...this.#content() }))
      .catch((error: unknown) => this.#log.warn(`cannot save ${this.#path}: ${messageOf(error)}`))
  }
}
