/** What a subscription is to: a broadcast's content, or one piece, which may be a manifest. */
export interface Subject {
  id: string
  /** Only for a piece: the number that its first block has for the subscriber. */
  firstBlock?: number
}

export const nameOfSubject = ({ id, firstBlock }: Subject): string => `${id}/${firstBlock ?? 'content'}`

/** A manifest is one piece, whose id is the digest. */
export const subjectOf = ({ digest, manifest }: { digest: string; manifest: boolean }): Subject => ({
  id: digest,
  firstBlock: manifest ? 0 : undefined,
})

/** What a transfer needs to know of a broadcast's record. */
export interface Wanted {
  name: string
  digest: string
  manifestSize: number
  publisher: string
  base?: string
  /** A patch has no record, and its `publisher` is the node that offered it. */
  isPatch?: boolean
}
