import { BcastdError } from '../../base/errors.ts'
import { nameOf, type Reference, refOf } from '../../content/reference.ts'
import type { BroadcastRecord, Destruction, Ruling, Target } from '../record.ts'
import type { CatalogState, Standing } from './state.ts'

const SEE_LS = '"bcastd ls" lists what the cluster has'

export const exactly = ({ number, digest }: Target): Reference => ({ type: 'name', number, digestPrefix: digest })

/** What a reference means by the records at hand, or why it means nothing. */
export function lookUp(state: CatalogState, reference: Reference): BroadcastRecord | BcastdError {
  switch (reference.type) {
    case 'name':
      return byName(state, reference.number, reference.digestPrefix)
    case 'digest':
      return byDigest(state, reference.digest)
    case 'tag':
      return byTag(state, reference.tag)
  }
}

export function destroyedError({ number, author, at }: Destruction | Ruling): BcastdError {
  const when = new Date(at).toISOString()
  return new BcastdError('destroyed', `${nameOf(number)} was destroyed by ${author} at ${when}`)
}

export const unknownTagError = (tag: string): BcastdError => new BcastdError('unknown', `unknown tag ${tag}: ${SEE_LS}`)

function meaningOf(state: CatalogState, standing: Standing): BroadcastRecord | BcastdError {
  if (standing.type === 'destruction') return destroyedError(standing)
  const expiry = state.expiryOf(standing)
  return expiry ? destroyedError(expiry) : standing.broadcast
}

function formOf({ type, number, digest }: Standing): string {
  const ref = refOf({ name: nameOf(number), digest })
  return type === 'name' ? ref : `${ref} (destroyed)`
}

function byName(state: CatalogState, number: number, digestPrefix = ''): BroadcastRecord | BcastdError {
  const name = nameOf(number)
  const all = state.withNumber(number)
  if (all.length === 0) return new BcastdError('unknown', `unknown name ${name}: ${SEE_LS}`)

  const matches = all.filter(({ digest }) => digest.startsWith(digestPrefix))
  const [first] = matches
  if (!first) {
    return new BcastdError(
      'unknown',
      `unknown name ${name}@${digestPrefix}: there is only ${all.map(formOf).join(' and ')}`,
    )
  }
  // A tombstone counts: if destroying one side settled the name, it would change its bytes for that side's users.
  if (matches.length > 1 && matches.some(({ type }) => type === 'name')) {
    const cause = 'as it was given out on both sides of a partition'
    return new BcastdError('ambiguous', `${name} is ambiguous, ${cause}: use ${matches.map(formOf).join(' or ')}`)
  }
  return meaningOf(state, first)
}

function byDigest(state: CatalogState, digest: string): BroadcastRecord | BcastdError {
  const all = state.withDigest(digest)
  const newest = all.find((standing) => !state.expiryOf(standing)) ?? all[0]
  return newest ? meaningOf(state, newest) : new BcastdError('unknown', `unknown digest ${digest}: ${SEE_LS}`)
}

function byTag(state: CatalogState, tag: string): BroadcastRecord | BcastdError {
  const head = state.tags.head(tag)
  if (!head) return unknownTagError(tag)
  const found = byName(state, head.number, head.digest)
  if (!(found instanceof BcastdError)) return found
  return new BcastdError(found.code, `tag ${tag} points at nothing, so move it or roll it back: ${found.message}`)
}
