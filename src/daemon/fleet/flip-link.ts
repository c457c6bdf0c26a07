import { lstat, mkdir, readlink, rm, symlink } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { BcastdError, errnoOf } from '../../base/errors.ts'
import { renameDurably } from '../../mesh/home-files.ts'

/** Points a symbolic link at `target` in one step: a reader finds the old version or the new one, never neither. */
export async function flipLink(link: string, target: string): Promise<void> {
  const found = await lstat(link).catch((error: unknown) => {
    if (errnoOf(error) !== 'ENOENT') throw error
  })
  if (found && !found.isSymbolicLink()) {
    throw new BcastdError(
      'path',
      `${link} exists and is not a symbolic link: move it away, or follow with another link`,
    )
  }
  if (found && (await readlink(link)) === target) return

  const directory = dirname(link)
  const next = join(directory, `.${basename(link)}.bcastd-next`)
  await mkdir(directory, { recursive: true })
  await rm(next, { force: true })
  await symlink(target, next)
  await renameDurably(next, link)
}
