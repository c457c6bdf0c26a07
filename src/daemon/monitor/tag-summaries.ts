import type { FollowStatus } from '../../api/types.ts'
import type { Surveyed } from '../calls.ts'

const MAX_TAGS = 200
const MAX_FAILURES = 50

type Fleet = Surveyed<{ host: string; follows: FollowStatus[] }>

/** The tags that some node follows and `otherTags`, and the followers that are in trouble. */
export function summariseTags(
  { answers, silent }: Fleet,
  otherTags: string[],
  versionOf: (tag: string) => { name: string; digest: string } | undefined,
): object {
  const summarise = (tag: string) => ({ tag, version: versionOf(tag), followers: 0, ready: 0, failed: 0 })
  const tags = new Map(otherTags.map((tag) => [tag, summarise(tag)]))
  const failures = []
  for (const [peerId, { host, follows }] of [...answers].sort(([a], [b]) => a.localeCompare(b))) {
    for (const { tag, state, wanted, current, error, hooks } of follows) {
      const summary = tags.get(tag) ?? summarise(tag)
      tags.set(tag, summary)
      summary.followers++
      if (state === 'ready' && wanted?.digest === summary.version?.digest) summary.ready++
      if (state !== 'failed') continue
      summary.failed++
      const failedHooks = hooks.filter(({ state }) => state === 'failed')
      failures.push({ peerId, host, tag, current: current?.name, error, hooks: failedHooks })
    }
  }
  const sorted = [...tags.values()].sort((a, b) => b.failed - a.failed || a.tag.localeCompare(b.tag))
  return {
    tagCount: tags.size,
    tags: sorted.slice(0, MAX_TAGS).map(({ version, ...summary }) => ({ ...summary, name: version?.name })),
    failureCount: failures.length,
    failures: failures.slice(0, MAX_FAILURES),
    silentCount: silent.length,
  }
}
