/** What a subscription is to: a broadcast's content, or one piece, which may be a manifest. */
export interface Subject {
  id: string
  /** Only for a piece: the number that its first block has for the subscriber. */
  firstBlock?: number
}

export const keyOf = ({ id, firstBlock }: Subject): string => `${id}/${firstBlock ?? 'content'}`
