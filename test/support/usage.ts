import { readdirSync, readFileSync } from 'node:fs'

export interface Usage {
  residentMiB: number
  /** The most that has been resident at once. */
  peakMiB: number
  openFiles: number
}

/** What a process uses, or nothing if it has ended. */
export function usageOf(pid: number | undefined): Usage | undefined {
  try {
    const status = readFileSync(`/proc/${pid}/status`, 'utf8')
    const mebibytes = (field: string) => Math.round(Number(status.match(`${field}:\\s+(\\d+)`)![1]) / 1024)
    const openFiles = readdirSync(`/proc/${pid}/fd`).length
    return { residentMiB: mebibytes('VmRSS'), peakMiB: mebibytes('VmHWM'), openFiles }
  } catch {
    return undefined
  }
}
