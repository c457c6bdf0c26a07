import { join } from 'node:path'
import { expect, test } from 'vitest'
import saved from './format-2.json' with { type: 'json' }
import { failure, openDatabase, signal, startMembers } from './support.ts'

// Two sides had moved the tag, and the one with more moves had the earlier clock. `history` and `rollbacks` are what
// the version that wrote the database made of it.
test('a catalog in format 2 keeps its tag, its history and where its rollbacks lead', async () => {
  await using members = await startMembers(0)
  const home = join(members.meshes.dir, 'old')
  {
    await using db = openDatabase(home)
    for (const [key, value] of Object.entries(saved.database)) await db.put(key, Buffer.from(value, 'base64'))
  }
  const upgraded = await members.add({ home })
  const newcomer = await members.add()
  for (const member of [upgraded, newcomer]) {
    expect(await member.resolve('prod')).toMatchObject({ name: saved.history[0].name })
    expect(await member.catalog.history('prod')).toEqual(saved.history)
  }
  for (const name of saved.rollbacks) expect(await newcomer.catalog.rollback('prod', signal)).toMatchObject({ name })
  await expect(upgraded.catalog.rollback('prod', signal)).rejects.toMatchObject(failure('refused'))
})
