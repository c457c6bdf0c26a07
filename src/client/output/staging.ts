import type { RawPath } from '../../content/raw-path.ts'
import { WorkDirectory } from '../work-directory.ts'

const PREFIX = '.bcastd-partial-'

export const isStaging = (name: RawPath): boolean => name.startsWith(PREFIX)

/** The directory in which an output is made. */
export const makeStaging = (parent: RawPath): WorkDirectory => new WorkDirectory(parent, { prefix: PREFIX })
