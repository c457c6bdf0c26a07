import { KIB } from '../../src/content/limits.ts'
import { sample, type Tree } from '../support/samples.ts'

// What every saved home holds. Changing any of it would make the old ones fail.
export const PIECE_SIZE = 64 * KIB
export const FILE = Buffer.concat([sample(100), Buffer.alloc(2 * PIECE_SIZE, 'weights')])
export const TREE = {
  'config.json': '{}',
  'bin/run': { executable: '#!/bin/sh\n' },
  latest: { link: 'config.json' },
  empty: null,
} satisfies Tree
export const VALUE = new Map([['answer', 42n]])
