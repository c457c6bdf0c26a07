import { KINDS } from '../../src/content/manifest.ts'
import type { Checker } from './checker.ts'
import type { Dice } from './dice.ts'
import { pause } from './pause.ts'
import type { User } from './user.ts'

export const TAGS = ['prod', 'canary', 'nightly']
/** About this many broadcasts are kept alive, so that any growth in a daemon is a leak. */
const POPULATION = 24

/** Has one user make one call after another until the run ends. */
export async function work(user: User, checker: Checker, dice: Dice, ended: AbortSignal): Promise<void> {
  while (!ended.aborted) {
    await step(user, checker, dice)
    await pause(dice.below(800), ended)
  }
}

function step(user: User, checker: Checker, dice: Dice): Promise<unknown> {
  const all = [...checker.printed.values()]
  const remaining = all.filter(({ fate }) => fate !== 'destroyed')
  const [publish, destroy] = remaining.length < POPULATION ? [6, 1] : [1, 4]
  const weights = { publish, destroy, get: 8, getTwice: 1, path: 3, lookUp: 3, tag: 2, rollback: 1, unpersist: 4 }
  const choice = dice.weighted(weights)
  const target = dice.pick(dice.oneIn(10) ? all : remaining)
  const tag = dice.pick(TAGS)
  switch (target ? choice : 'publish') {
    case 'publish':
      return user.publish(dice.pick(KINDS), dice, {
        replicas: dice.pick([0, 0, 2]),
        tag: dice.oneIn(5) ? tag : undefined,
      })
    case 'get':
      return user.get(target)
    case 'getTwice':
      return Promise.all([user.get(target), user.get(target)])
    case 'path':
      return user.path(target)
    case 'lookUp':
      return user.lookUp(target)
    case 'tag':
      return user.attempt('tag', (signal) => user.client.tag(tag, target.ref, { signal }))
    case 'rollback':
      return user.attempt('rollback', (signal) => user.client.rollback(tag, { signal }))
    case 'unpersist':
      return user.unpersist(target, dice.oneIn(3))
    case 'destroy':
      return user.destroy(dice.pick(remaining) ?? target)
  }
}
