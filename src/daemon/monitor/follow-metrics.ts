import { Counter, Gauge, type Registry } from 'prom-client'
import type { FollowStatus } from '../../api/types.ts'
import type { Services } from '../services.ts'

const STATES: FollowStatus['state'][] = ['absent', 'fetching', 'ready', 'failed']
const HOOKS = ['check', 'exec'] as const

type Sample = [labels: Record<string, string>, value: number | boolean]

/** A series for each followed tag. Tags come from the node's own settings, and no label holds what a hook printed. */
export function addFollowMetrics(
  registry: Registry,
  { settings, following }: Pick<Services, 'settings' | 'following'>,
) {
  const registers = [registry]
  const hooksOf = (tag: string) =>
    HOOKS.filter((hook) => settings.follow.some((entry) => entry.tag === tag && entry[hook]))
  const gauge = (name: string, help: string, labelNames: string[], read: (follow: FollowStatus) => Sample[]) =>
    new Gauge({
      name,
      help,
      registers,
      labelNames: ['tag', ...labelNames],
      async collect() {
        const follows = await following.statuses({ withOutput: false })
        this.reset()
        for (const follow of follows) {
          for (const [labels, value] of read(follow)) this.set({ tag: follow.tag, ...labels }, Number(value))
        }
      },
    })

  gauge('bcastd_follow_state', 'Whether a followed tag is in this state.', ['state'], (follow) =>
    STATES.map((state) => [{ state }, follow.state === state]),
  )
  gauge('bcastd_follow_info', 'The version that was last flipped to. Always 1.', ['name', 'digest'], ({ current }) =>
    current ? [[current, 1]] : [],
  )
  gauge('bcastd_follow_version', "The number in that version's name.", [], ({ current }) =>
    current ? [[{}, Number(current.name.replace(/\D+/, ''))]] : [],
  )
  gauge('bcastd_hook_failing', 'Whether a hook has failed, and has not passed since.', ['hook'], ({ tag, hooks }) =>
    hooksOf(tag).map((kind) => [{ hook: kind }, hooks.some(({ hook, state }) => hook === kind && state === 'failed')]),
  )
  new Counter({
    name: 'bcastd_hook_runs_total',
    help: 'Runs of hooks that have passed or failed.',
    registers,
    labelNames: ['tag', 'hook', 'result'],
    collect() {
      this.reset()
      for (const tag of new Set(settings.follow.map(({ tag }) => tag))) {
        for (const hook of hooksOf(tag)) {
          for (const [result, runs] of Object.entries(following.runsOf(hook, tag)))
            this.inc({ tag, hook, result }, runs)
        }
      }
    },
  })
}
