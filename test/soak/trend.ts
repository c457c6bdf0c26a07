import type { Usage } from '../support/usage.ts'

const PERIODS = 5
/** A shorter run ends while caches and heaps are still filling. */
const SETTLED_AFTER_MS = 5 * 60_000

/** `slack` is the growth, beyond a fifth, that counts as noise. */
const GAUGES = [
  { field: 'residentMiB', label: 'resident MiB', ceiling: 400, slack: 16 },
  { field: 'openFiles', label: 'open files', ceiling: 500, slack: 16 },
] as const

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1]

/** Whether memory and open files level off. Growth can only show in a daemon that is never restarted. */
export class Trend {
  readonly #samples = new Map<number, Usage[]>()

  add(node: number, usage: Usage): void {
    const samples = this.#samples.get(node) ?? []
    samples.push(usage)
    this.#samples.set(node, samples)
  }

  /** For each of `nodes`, the median in each fifth of the run. */
  lines(nodes: number[]): string[] {
    return GAUGES.flatMap(({ field, label }) => [
      ...nodes.map((node) => `${label}, node ${node}: ${this.#medians(node, field).join(' ')}`),
      `${label}, most on any node: ${this.#most(field)}`,
    ])
  }

  excesses(nodes: number[], durationMs: number): string[] {
    return GAUGES.flatMap(({ field, label, ceiling, slack }) => {
      const found = this.#most(field) > ceiling ? [`${label} reached ${this.#most(field)}`] : []
      for (const node of durationMs >= SETTLED_AFTER_MS ? nodes : []) {
        const [, early, , , last] = this.#medians(node, field)
        if (last > 1.2 * early + slack) found.push(`${label} on node ${node} grew from ${early} to ${last}`)
      }
      return found
    })
  }

  #most(field: keyof Usage): number {
    return [...this.#samples.values()].flat().reduce((most, usage) => Math.max(most, usage[field]), 0)
  }

  #medians(node: number, field: keyof Usage): number[] {
    const values = (this.#samples.get(node) ?? []).map((usage) => usage[field])
    const edge = (period: number) => Math.floor((period * values.length) / PERIODS)
    return Array.from({ length: PERIODS }, (_, period) => median(values.slice(edge(period), edge(period + 1))))
  }
}
