import { readdirSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { errnoOf } from '../../base/errors.ts'
import { TimeSlice } from '../../base/time-slice.ts'

/** Enough to know a process group again after a restart, when its id may have gone to a stranger. */
export interface ProcessGroup {
  id: number
  /** When its leader started, and in which boot. */
  birth?: string
  /** A `NAME=value` that no other group has in its environment. It tells the group once the leader has gone. */
  mark: string
}

const POLL_MS = 50

export const groupLedBy = (pid: number, mark: string): ProcessGroup => ({ id: pid, birth: birthOf(pid), mark })

/** Whether a group with that id runs, and is the same one. */
export async function isStillThere({ id, birth, mark }: ProcessGroup): Promise<boolean> {
  if (!signalGroup(id, 0)) return false
  if (birth !== undefined && birthOf(id) === birth) return true
  return (await membersOf(id)).some((pid) => readProc(`${pid}/environ`)?.split('\0').includes(mark))
}

/** Sends SIGTERM, and SIGKILL after the grace. Returns false if some process outlasts both, as another user's may. */
export async function endGroup({ id }: ProcessGroup, graceMs: () => number): Promise<boolean> {
  const isRunning = async () => signalGroup(id, 0) && (await membersOf(id)).length > 0
  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    signalGroup(id, signal)
    for (const sentAt = performance.now(); performance.now() - sentAt < graceMs(); await sleep(POLL_MS)) {
      if (!(await isRunning())) return true
    }
  }
  return false
}

/** Returns whether there is such a group. */
function signalGroup(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-id, signal)
  } catch (error) {
    return errnoOf(error) !== 'ESRCH'
  }
}

/** Without the zombies, which nobody may ever reap in a container. */
async function membersOf(id: number): Promise<number[]> {
  const timeSlice = new TimeSlice()
  const members: number[] = []
  for (const pid of readdirSync('/proc').map(Number).filter(Number.isInteger)) {
    const stat = statOf(pid)
    if (stat?.group === id && stat.state !== 'Z') members.push(pid)
    await timeSlice.step()
  }
  return members
}

function birthOf(pid: number): string | undefined {
  const stat = statOf(pid)
  return stat && `${readProc('sys/kernel/random/boot_id')?.trim()}/${stat.startTime}`
}

/** The fields are those of proc_pid_stat(5). They follow the program's name, which may hold anything. */
function statOf(pid: number): { state?: string; group: number; startTime?: string } | undefined {
  const text = readProc(`${pid}/stat`)
  const fields = text?.slice(text.lastIndexOf(')') + 2).split(' ')
  return fields && { state: fields[0], group: Number(fields[2]), startTime: fields[19] }
}

function readProc(path: string): string | undefined {
  try {
    return readFileSync(`/proc/${path}`, 'latin1')
  } catch {
    return undefined
  }
}
