import type { Command } from 'commander'
import type { Cluster } from '../client/cluster.ts'
import { connect } from '../client/connect.ts'
import type { Interrupts } from './interrupts.ts'
import type { Output } from './output.ts'

/** What every command is given. */
export class Context {
  readonly output: Output
  readonly interrupts: Interrupts
  readonly signal: AbortSignal
  readonly program: Command
  #cluster?: Cluster

  constructor({ program, output, interrupts }: { program: Command; output: Output; interrupts: Interrupts }) {
    this.program = program
    this.output = output
    this.interrupts = interrupts
    this.signal = interrupts.signal
  }

  /** The flags that say where settings come from. */
  get place(): { home?: string; config?: string } {
    const { home, config } = this.program.opts<{ home?: string; config?: string }>()
    return { home, config }
  }

  /** Adds a command, whose help ends with examples. */
  command(usage: string, summary: string, { details, examples }: { details?: string; examples: string[] }): Command {
    return this.program
      .command(usage)
      .summary(summary)
      .description(`${summary[0]!.toUpperCase()}${summary.slice(1)}.${details ? ` ${details}` : ''}`)
      .addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`)
  }

  /** This home's daemon, or with `bootstrap` a temporary node that joins through those addresses. */
  async connect({ bootstrap, wait }: { bootstrap?: string[]; wait?: number } = {}): Promise<Cluster> {
    if (bootstrap) {
      const { joinTemporarily } = await import('./temporary-node.ts')
      this.#cluster = await joinTemporarily({ ...this.place, bootstrap }, { wait, interrupts: this.interrupts })
    } else {
      this.interrupts.catchSignals()
      this.#cluster = await connect({ home: this.place.home })
    }
    return this.#cluster
  }

  async close(): Promise<void> {
    this.output.close()
    await this.#cluster?.close()
  }
}
