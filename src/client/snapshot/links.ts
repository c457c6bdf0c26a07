// What to make of a symbolic link. All paths on disk here are real: they lead through no links.
import { dirname, relative } from 'node:path/posix'
import { parentOf, type RawPath } from '../../content/raw-path.ts'
import { contains } from '../../settings/paths.ts'
import { below } from '../disk.ts'
import type { Graft } from './source.ts'

export interface Link {
  /** In the tree. */
  path: RawPath
  /** On disk. */
  at: RawPath
  /** As it is written. */
  target: RawPath
  /** Where it ends up, after every link on the way. */
  leadsTo: RawPath
}

function* enclosing(innermost: Graft): Generator<Graft> {
  for (let graft: Graft | undefined = innermost; graft; graft = graft.outer) yield graft
}

/** A target that works wherever the tree is put, or nothing if the link leads out of it. */
export function targetInTree(link: Link, innermost: Graft): RawPath | undefined {
  const graft = [...enclosing(innermost)].find(({ real }) => contains(real, link.leadsTo))
  if (!graft) return undefined
  if (staysBelow(innermost, link)) return link.target
  const end = below(graft.path, link.leadsTo.slice(graft.real.length).replace(/^\//, ''))
  return relative(`/${parentOf(link.path)}`, `/${end}`) || '.'
}

/** A `..` that follows a name is not trusted, since that name may be another link. */
function staysBelow(graft: Graft, { at, target }: Link): boolean {
  if (target.startsWith('/')) return false
  const names = target.split('/').filter((name) => name !== '' && name !== '.')
  const climbs = names.slice(0, names.lastIndexOf('..') + 1)
  return climbs.every((name) => name === '..') && contains(graft.real, climbs.reduce(dirname, dirname(at)))
}

/** Following such a link would bring in the link itself again. */
export const leadsAbove = ({ leadsTo }: Link, innermost: Graft): boolean =>
  [...enclosing(innermost)].some(({ real }) => contains(leadsTo, real))

/** In a Hugging Face cache, each file of `REPO/snapshots/REVISION` is a link to one in `REPO/blobs`. */
export function isOwnBlob({ at, leadsTo }: Link): boolean {
  const blobs = dirname(leadsTo)
  return blobs.endsWith('/blobs') && contains(below(dirname(blobs), 'snapshots'), dirname(dirname(at)))
}
