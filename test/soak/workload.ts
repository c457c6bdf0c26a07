import { setTimeout as sleep } from 'node:timers/promises'
import { KINDS } from '../../src/content/manifest.ts'
import type { Checker, Printed } from './checker.ts'
import type { Dice } from './dice.ts'
import { pause } from './pause.ts'
import type { User } from './user.ts'

export const TAGS = ['prod', 'canary', 'nightly']
/** About this many broadcasts are kept alive, so that any growth in a daemon is a leak. */
const POPULATION = 24
/** Some end within a partition, and some after it. */
const TTLS_MS = [1000, 5000, 20_000]
/** A broadcast is still used for this long after its ttl, so that tags race with its end. */
const AFTER_TTL_MS = 15_000

/** Has one user make one call after another until the run ends. */
export async function work(user: User, checker: Checker, dice: Dice, ended: AbortSignal): Promise<void> {
  while (!ended.aborted) {
    await step(user, checker, dice)
    await pause(dice.below(800), ended)
  }
}

function step(user: User, checker: Checker, dice: Dice): Promise<unknown> {
  const all = [...checker.printed.values()]
  const remaining = all.filter(({ fate, endsAt }) => fate !== 'destroyed' && performance.now() < endsAt + AFTER_TTL_MS)
  const [publish, destroy] = remaining.length < POPULATION ? [4, 1] : [1, 6]
  const reads = { get: 8, getTwice: 1, readSlowly: 1, path: 3, spoil: 1, lookUp: 3 }
  const choice = dice.weighted({ ...reads, publish, release: publish, destroy, tag: 2, rollback: 1, unpersist: 4 })
  const target = dice.pick(dice.oneIn(10) ? all : remaining)
  const tag = dice.pick(TAGS)
  switch (target ? choice : 'publish') {
    case 'publish':
      return user.publish(dice.pick(KINDS), dice, { ...lifetime(dice), tag: dice.oneIn(4) ? tag : undefined })
    case 'release':
      return user.release(dice, { ...lifetime(dice), tag })
    case 'get':
      return user.get(target)
    case 'getTwice':
      return Promise.all([user.get(target), user.get(target)])
    case 'readSlowly':
      return readSlowly(user, dice.pick(remaining.filter(({ kind }) => kind === 'file')), dice)
    case 'spoil':
      return spoil(user, target, dice)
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

const lifetime = (dice: Dice) => ({
  replicas: dice.pick([0, 0, 2]),
  ttl: dice.oneIn(3) ? dice.pick(TTLS_MS) : undefined,
})

/** Some damage is met again at once, and some is left for peers and followers to find. */
async function spoil(user: User, target: Printed, dice: Dice): Promise<void> {
  await user.path(target, dice)
  if (dice.oneIn(3)) await user.get(target)
  if (dice.oneIn(2)) await user.path(target)
}

/** While the reader stalls, its copy is dropped and begun again, or spoiled. */
async function readSlowly(user: User, file: Printed | undefined, dice: Dice): Promise<void> {
  if (!file) return
  const reading = user.readSlowly(file, dice)
  await sleep(100)
  if (dice.oneIn(2)) await user.path(file, dice)
  else await user.unpersist(file, false).then(() => user.get(file))
  await reading
}
