import { setTimeout as sleep } from 'node:timers/promises'
import { errnoOf } from '../../src/base/errors.ts'
import { call } from '../daemon/support.ts'
import { type Checker, RECOVERY_MS } from './checker.ts'
import type { Link } from './links.ts'
import type { User } from './user.ts'
import { TAGS } from './workload.ts'

const AGREE_WITHIN_MS = 60_000

/** With every fault healed: all nodes must agree, know every name's fate, fetch all that lives and follow the tags. */
export async function audit(users: User[], links: Link[], checker: Checker): Promise<void> {
  // With a margin, or a timer that fires early would leave no fetch owed.
  await sleep(RECOVERY_MS + 100)
  const deadline = performance.now() + AGREE_WITHIN_MS
  while (new Set(await Promise.all(users.map(viewOf))).size > 1) {
    if (performance.now() > deadline) return checker.violated('names', 'the healed nodes disagree on names or tags')
    await sleep(500)
  }
  await Promise.all(users.map((user) => auditNode(user, checker)))
  await Promise.all(links.map((link) => auditLink(link, users[link.node], checker)))
}

/** `live`, or an error's code. It needs no holder, since the soak may have spoiled the only copy. */
async function fateOn({ socket }: User, ref: string): Promise<string> {
  const response = await call(socket, `GET /v1/refs/${ref}`).catch(() => undefined)
  return response ? (response.json().error?.code ?? 'live') : 'no-daemon'
}

async function auditLink(link: Link, user: User, checker: Checker): Promise<void> {
  const { node, tag } = link
  const [head] = await user.client.history(tag).catch(() => [])
  if (!head) return
  checker.tagged(tag, head, await fateOn(user, `${head.name}@${head.digest}`))
  const broadcast = checker.printed.get(head.digest)
  const attempt = { node, operation: 'follow', startedAt: performance.now() }
  // While the tag points at it, its ttl does not end.
  if (broadcast && checker.isOwed(attempt, { ...broadcast, endsAt: Infinity })) {
    const deadline = performance.now() + AGREE_WITHIN_MS
    while ((await link.digest()) !== head.digest) {
      if (performance.now() > deadline)
        return checker.violated('links', `node ${node} did not follow ${tag} to ${head.name}`)
      await sleep(500)
    }
  }
  await link.check(checker)
}

async function viewOf({ client }: User): Promise<string> {
  const options = { signal: AbortSignal.timeout(AGREE_WITHIN_MS) }
  const names = client.list(options).then((listed) => listed.map(({ ref, tags }) => [ref, tags]))
  const reads = [names, ...TAGS.map((tag) => client.history(tag, options))]
  return JSON.stringify(await Promise.all(reads.map((read) => read.catch(errnoOf))))
}

async function auditNode(user: User, checker: Checker): Promise<void> {
  const expectOneOf = async (ref: string, allowed: string[]) => {
    const outcome = await fateOn(user, ref)
    if (allowed.includes(outcome)) return
    checker.violated('names', `at the end ${ref} is ${outcome} on node ${user.node}, not ${allowed.join(' or ')}`)
  }
  for (const broadcast of checker.printed.values()) {
    const { name, fate, endsAt } = broadcast
    const isSure = fate === 'live' && endsAt === Infinity
    await expectOneOf(name, isSure ? ['live'] : fate === 'destroyed' ? ['destroyed'] : ['live', 'destroyed'])
    const isOwed = checker.isOwed({ node: user.node, operation: 'get', startedAt: performance.now() }, broadcast)
    if (isOwed) await Promise.all([user.get(broadcast), user.lookUp(broadcast)])
  }
}
