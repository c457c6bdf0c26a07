import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { promisify } from 'node:util'
import { MIB } from '../src/content/limits.ts'
import { sample } from '../test/support/samples.ts'

export const RUNS = 3

export const shell = (script: string, ...args: string[]) => promisify(execFile)('sh', ['-c', script, 'sh', ...args])
export const curl = (node, options: string, path: string) =>
  shell(`curl -sSf --unix-socket "$1" ${options} "http://bcastd/v1/$2"`, node.socket, path)
export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]
export const show = (what: string, figure: string) => console.log(`${what.padEnd(62)} ${figure}`)
export const ms = (value: number) =>
  value < 1000 ? `${value.toFixed(value < 100 ? 1 : 0)} ms` : `${(value / 1000).toFixed(2)} s`

export async function time(work: () => unknown) {
  const began = performance.now()
  await work()
  return performance.now() - began
}

/** Collects times by label over several runs, and shows their medians. */
export class Laps {
  #times = new Map<string, number[]>()

  async time<Result>(what: string, work: () => Promise<Result>) {
    let result: Result
    this.#times.set(what, [...(this.#times.get(what) ?? []), await time(async () => (result = await work()))])
    return result!
  }

  show() {
    for (const [what, times] of this.#times) show(what, ms(median(times)))
  }
}

/** Writes and syncs `mib` MiB, so that the disk is quiet when the timing starts. */
export async function writeLarge(
  path: string,
  mib: number,
  chunkAt = (index: number) => sample(MIB, `${path}/${index}`),
) {
  const file = await open(path, 'w')
  for (let index = 0; index < mib; index++) await file.write(chunkAt(index))
  await file.close()
  await shell('sync')
  return path
}

export const peakMemory = (pid: number) =>
  `${Math.round(Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) / 1024)} MiB`

export function cpuMs(pid: number) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ')
  return (Number(fields[11]) + Number(fields[12])) * 10
}

export async function until(done: () => Promise<boolean>) {
  while (!(await done())) await new Promise((resolve) => setTimeout(resolve, 100))
}

export const announced = (nodes) =>
  until(async () =>
    (await Promise.all(nodes.map((node) => node.status()))).every(({ unannounced }) => unannounced === 0),
  )
