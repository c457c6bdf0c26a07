import { BcastdError } from '../base/errors.ts'

/** How a user points at a broadcast. */
export type Reference =
  | { type: 'name'; number: number; /** The whole digest or its start. */ digestPrefix?: string }
  | { type: 'digest'; digest: string }
  | { type: 'tag'; tag: string }

const NUMBER = '(0|[1-9]\\d{0,14})'
const NAME = new RegExp(`^broadcast_${NUMBER}(?:@([0-9a-fA-F]{1,64}))?$`)
const PIECE = new RegExp(`^(.+)_piece${NUMBER}$`)
const DIGEST = /^[0-9a-f]{64}$/i
const TAG = /^\w[\w.:/+-]{0,127}$/
/** Also covers near misses such as `broadcast-3`, which are far more likely typing mistakes than tags. */
const LIKE_A_NAME = /^broadcast[_-]?\d|^broadcast_$/i

export const nameOf = (number: number): string => `broadcast_${number}`
export const refOf = ({ name, digest }: { name: string; digest: string }): string => `${name}@${digest}`
export const pieceNameOf = (name: string, piece: number): string => `${name}_piece${piece}`

export function parseReference(typed: string): Reference {
  const text = typed.trim()
  const name = NAME.exec(text)
  if (name) return { type: 'name', number: Number(name[1]), digestPrefix: name[2]?.toLowerCase() }
  if (DIGEST.test(text)) return { type: 'digest', digest: text.toLowerCase() }
  if (isTag(text)) return { type: 'tag', tag: text }
  const forms = 'a name such as broadcast_3, broadcast_3@DIGEST, a digest or a tag'
  throw new BcastdError('usage', `${JSON.stringify(typed)} is not ${forms}`)
}

/** Splits `broadcast_3_piece0` into its broadcast and piece. Anything else is a reference to a whole broadcast. */
export function parsePieceReference(text: string): { ref: string; piece?: number } {
  const [, ref, piece] = PIECE.exec(text) ?? []
  return ref !== undefined && NAME.test(ref) ? { ref, piece: Number(piece) } : { ref: text }
}

export const isTag = (text: string): boolean => TAG.test(text) && !LIKE_A_NAME.test(text) && !DIGEST.test(text)

export function checkTag(text: string): string {
  if (isTag(text)) return text
  const rule = 'use up to 128 letters, digits and _.:/+- that do not look like a name or a digest'
  throw new BcastdError('usage', `${JSON.stringify(text)} cannot be a tag: ${rule}`)
}
