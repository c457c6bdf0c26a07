import { BcastdError } from '../base/errors.ts'

/** Says what is wrong with something that the user typed. */
export const refusal = (typed: string, problem: string): BcastdError =>
  new BcastdError('usage', `${JSON.stringify(typed)} ${problem}`)
