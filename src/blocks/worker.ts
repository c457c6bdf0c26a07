// A mover on a thread of its own. It is bundled by itself, as dist/mover-worker.js.
import { parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads'
import { Batch } from '../base/batch.ts'
import type { Command, Report } from './jobs.ts'
import { Mover, type MoverOptions } from './mover.ts'

const port = parentPort!
const reports = new Batch<[id: number, Report]>((batch) => port.postMessage(batch), setImmediate)
const obey = (commands: Command[]) => commands.forEach((command) => mover.obey(command))

function catchUp(): void {
  for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port)) obey(next.message as Command[])
}

const mover = new Mover({ report: (...report) => reports.add(report), catchUp }, workerData as MoverOptions)
port.on('message', obey)
