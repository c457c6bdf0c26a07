import { setTimeout as sleep } from 'node:timers/promises'
import { errnoOf } from '../../src/content/errors.ts'
import { type Checker, RECOVERY_MS } from './checker.ts'
import type { User } from './user.ts'
import { TAGS } from './workload.ts'

const AGREE_WITHIN_MS = 60_000

/** With every fault healed: all nodes must agree, know every name's fate, and fetch everything that lives. */
export async function audit(users: User[], checker: Checker): Promise<void> {
  await sleep(RECOVERY_MS)
  const deadline = performance.now() + AGREE_WITHIN_MS
  while (new Set(await Promise.all(users.map(viewOf))).size > 1) {
    if (performance.now() > deadline) return checker.violated('names', 'the healed nodes disagree on names or tags')
    await sleep(500)
  }
  await Promise.all(users.map((user) => auditNode(user, checker)))
}

async function viewOf({ client }: User): Promise<string> {
  const options = { signal: AbortSignal.timeout(AGREE_WITHIN_MS) }
  const names = client.list(options).then((listed) => listed.map(({ ref, tags }) => [ref, tags]))
  const reads = [names, ...TAGS.map((tag) => client.history(tag, options))]
  return JSON.stringify(await Promise.all(reads.map((read) => read.catch(errnoOf))))
}

async function auditNode(user: User, checker: Checker): Promise<void> {
  const expectOneOf = async (ref: string, allowed: string[]) => {
    const signal = AbortSignal.timeout(AGREE_WITHIN_MS)
    const outcome = await user.client.info(ref, { signal }).then(() => 'live', errnoOf)
    if (allowed.includes(outcome!)) return
    checker.violated('names', `at the end ${ref} is ${outcome} on node ${user.node}, not ${allowed.join(' or ')}`)
  }
  for (const name of checker.sharedNames) await expectOneOf(name, ['ambiguous', 'destroyed'])
  for (const broadcast of checker.printed.values()) {
    const { ref, fate } = broadcast
    if (fate === 'live') await Promise.all([user.get(broadcast), user.lookUp(broadcast)])
    else await expectOneOf(ref, fate === 'destroyed' ? [fate] : ['live', 'destroyed'])
  }
}
