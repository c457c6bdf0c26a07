import { expect, test } from 'vitest'
import { eventually, failure, naming, signal, startMembers } from './support.ts'

test('names that were kept outside a lost database come back, spread and are saved', async () => {
  await using lost = await startMembers(1)
  const published = [await lost.all[0].publish('same'), await lost.all[0].publish('same')]
  const kept = lost.all[0].catalog.signedNames(published[0].digest)
  const forged = Buffer.from(naming(7).bytes).fill(0, 40, 50)

  await using members = await startMembers(2)
  const [restorer, other] = members.all
  restorer.losing = /compare/
  await restorer.catalog.restore([forged, kept[0].subarray(0, 20), ...kept])
  await eventually(() => other.catalog.list()).toEqual(published)

  await members.stop(other)
  await members.stop(restorer)
  await members.resume(restorer)
  expect(restorer.catalog.list()).toEqual(published)
})

test('a destroyed name is not restored', async () => {
  await using members = await startMembers(1)
  const [member] = members.all
  const published = await member.publish('gone')
  const kept = member.catalog.signedNames(published.digest)
  await member.catalog.destroy(published, { signal })

  await member.catalog.restore(kept)
  await expect(member.resolve(published.name)).rejects.toMatchObject(failure('destroyed'))
})
