import { execFileSync } from 'node:child_process'
import { scratch } from '../support/samples.ts'

/** Needs root. */
export async function smallFilesystem(size: string) {
  const dir = await scratch()
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${size}`, 'tmpfs', dir.path])
  return {
    ...dir,
    async [Symbol.asyncDispose]() {
      execFileSync('umount', [dir.path])
      await dir[Symbol.asyncDispose]()
    },
  }
}
