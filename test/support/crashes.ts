import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { expect } from 'vitest'
import { BcastdError } from '../../src/base/errors.ts'
import { MIB } from '../../src/content/limits.ts'
import { clientsOf, contentOf } from '../daemon/support.ts'
import { startCluster } from './cluster.ts'
import { fingerprint, sample } from './samples.ts'
import { SMALL_PIECES, soon } from './transfers.ts'

const SIZE = MIB
const MAX_MOMENT_MS = 400

/**
 * Kills a daemon at seeded moments while it publishes, destroys, fetches and evicts, all at once.
 * After each restart, all that it had reported as done must still be so.
 */
export async function crashRepeatedly(rounds: number): Promise<void> {
  await using cluster = await startCluster([{}, { env: { BCASTD_STORE_MAX_SIZE: '10MiB' } }], { env: SMALL_PIECES })
  const victimNode = cluster.nodes[1]
  const [witness, victim] = await clientsOf(cluster.nodes)
  const foreign: { name: string; right: string }[] = []
  for (let seed = 0; seed < 12; seed++) {
    const bytes = sample(SIZE, `foreign ${seed}`)
    foreign.push({ name: (await witness.publish(bytes)).name, right: fingerprint(bytes) })
  }
  const live = new Map<string, string>()
  const destroyed: string[] = []
  let [publishes, fetches] = [0, 0]

  const publishAndDestroy = async () => {
    const bytes = sample(SIZE, publishes++)
    live.set((await victim.publish(bytes)).name, fingerprint(bytes))
    for (const name of [...live.keys()].slice(0, -2)) {
      live.delete(name)
      destroyed.push((await victim.destroy(name)).name)
    }
  }
  const fetchAndEvict = async () => {
    const { name, right } = foreign[fetches % foreign.length]
    expect(await contentOf(victim, name)).toBe(right)
    fetches++
  }

  for (const moment of fc.sample(fc.noBias(fc.nat(MAX_MOMENT_MS)), rounds)) {
    let killed = false
    const untilKilled = async (work: () => Promise<void>) => {
      try {
        for (;;) await work()
      } catch (error) {
        if (!killed || !(error instanceof BcastdError)) throw error
      }
    }
    const kill = async () => {
      await sleep(moment)
      killed = true
      await victimNode.kill()
    }
    await Promise.all([untilKilled(publishAndDestroy), untilKilled(fetchAndEvict), kill()])
    await victimNode.start()

    await soon(() => readdir(join(victimNode.home, 'store', 'scratch'))).toEqual([])
    for (const { damaged, error } of await victim.verify())
      expect({ damaged, error }).toEqual({ damaged: [], error: null })
    for (const [name, right] of live) {
      for (const client of [victim, witness]) expect(await contentOf(client, name)).toBe(right)
    }
    for (const name of destroyed.splice(0)) await expect(victim.info(name)).rejects.toMatchObject({ code: 'destroyed' })
    await fetchAndEvict()

    // A publish or a destroy that was cut off may have happened or not, but never by half.
    for (const { name, publisher } of await victim.list()) {
      if (publisher !== victimNode.peerId || live.has(name)) continue
      await contentOf(victim, name).catch((error) => expect(error).toMatchObject({ code: 'destroyed' }))
      await victim.destroy(name).catch((error) => expect(error).toMatchObject({ code: 'destroyed' }))
    }
  }

  for (const name of [...live.keys(), ...foreign.map((broadcast) => broadcast.name)]) await victim.destroy(name)
  await soon(() => readdir(join(victimNode.home, 'store', 'copies'))).toEqual([])
  expect(victimNode.log()).not.toMatch(/"level":("error"|50)/)
}
