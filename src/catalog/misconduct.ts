import { BcastdError } from '../base/errors.ts'

/** A peer sent what no working node would send, and is to be dropped. */
export class Misconduct extends BcastdError {
  constructor(message: string, options?: ErrorOptions) {
    super('invalid', message, options)
  }
}
