/** A patch breaks its format or its limits. It is only a hint, so the cure is to fetch the blocks. */
export class MalformedPatch extends Error {
  override readonly name = 'MalformedPatch'
}

export function demand(holds: boolean, rule: string): asserts holds {
  if (!holds) throw new MalformedPatch(`the patch is malformed: ${rule}`)
}
