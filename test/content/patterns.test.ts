import { execFileSync } from 'node:child_process'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parentOf, rawFromBytes, rawFromText, rawToExactText } from '../../src/content/raw-path.ts'
import { selectEntries } from '../../src/content/select.ts'
import { scratch, writeTree } from '../support/samples.ts'

/** A manifest of these files, the directories above them, and any other entries. */
function manifestOf(files: string[], ...others): any {
  const entries = new Map(others.map((entry) => [entry.path, entry]))
  for (const path of files) entries.set(path, { type: 'file', path })
  for (const path of entries.keys()) entries.set(parentOf(path), { type: 'directory', path: parentOf(path) })
  return { name: 'tree', entries: [...entries.values()].sort((a, b) => (a.path < b.path ? -1 : 1)) }
}

async function select(files: string[], ...patterns: string[]): Promise<string[]> {
  const entries = await selectEntries(manifestOf(files.map(rawFromText)), patterns).catch((error) => {
    if (error.message.startsWith('no file matches')) return []
    throw error
  })
  return entries.filter(({ type }) => type === 'file').map(({ path }) => rawToExactText(path))
}

test.each([
  ['*.json', ['\nlead.json', '.dot.json', 'Icon\r/d.json', 'two\nlines/c.json', 'x\u2028y/e.json'], ['json']],
  ['report (1).pdf', ['report (1).pdf'], ['report 1.pdf']],
  ['a|b', ['a|b'], ['a', 'b']],
  ['!a', ['!a'], ['a', 'b']],
  ['a[1]', ['a1', 'a[1]'], ['a2']],
  ['a\\[1]', ['a[1]'], ['a1']],
  ['caf?', ['café', 'caf\udce9', 'caf😀'], ['caf', 'cafés']],
  ['caf\udce9', ['caf\udce9'], ['caf\udce8', 'caf\ufffd', 'café']],
  ['[[:upper:]é-ë]', ['A', 'É', 'ê'], ['a', 'è']],
  ['part-{08..12..2}', ['part-08', 'part-10', 'part-12'], ['part-09', 'part-8']],
  ['{c..a}', ['a', 'b', 'c'], ['d']],
  ['a/', ['a/x', 'b/a/x'], ['c/a']],
  ['*/a/**', ['b/a/x', 'b/a/y/z'], ['c/a']],
])('%j selects %j', async (pattern, chosen, others) => {
  expect(await select([...chosen, ...others], pattern)).toEqual(chosen)
})

test('a pattern picks the files that bash picks', async () => {
  await using dir = await scratch()
  const files = ['a', 'ab', 'b-', ']', '[a', '!', '.b', 'é', 'a\nb', 'bb/a', 'bb/ba/b', 'bb/ba/aa/a', 'ba/é', '-/^']
  await writeTree(dir.path, Object.fromEntries(files.map((file) => [file, ''])))
  const parts = 'a b é - * * * ? ? / /**/ [ ] ! ^ \\[ [ab] [!a] [^b] [a-b] []a] [!]] [b-a] [[:alpha:]] {a,b*} {,{b,?}}'
  const words = fc.array(fc.constantFrom(...parts.split(' ')), { minLength: 1, maxLength: 5 })
  const patterns = fc.sample(words, 1500).map((word) => `./${word.join('')}`.replace(/\/+/g, '/'))
  const listings = patterns.map((pattern) => `for f in ${pattern}; do [ -e "$f" ] && printf '%s|' "$f"; done; printf =`)
  const input = `shopt -s globstar dotglob nullglob\n${listings.join('\n')}`
  const env = { PATH: process.env.PATH, LC_ALL: 'C.UTF-8' }
  const answers = execFileSync('bash', { input, cwd: dir.path, env, encoding: 'utf8' }).split('=')

  let picks = 0
  for (const [index, pattern] of patterns.entries()) {
    const found = answers[index].split('|').map((path) => path.replace(/\/*$/, '/').replace(/\/+/g, '/'))
    // The tree's root is no entry to pick.
    if (found.includes('./')) continue
    const expected = files.filter((file) => found.some((path) => `./${file}/`.startsWith(path)))
    expect((await select(files, pattern)).sort(), pattern).toEqual(expected.sort())
    picks += expected.length
  }
  expect(picks).toBeGreaterThan(500)
})

test("a file's exact name and its exact path select it, whatever bytes they have", async () => {
  const byte = fc.oneof(fc.integer({ min: 1, max: 255 }), fc.constantFrom(...Buffer.from('*?[]{},\\!()\né😀')))
  const name = fc
    .array(byte, { minLength: 1, maxLength: 12 })
    .map((bytes) => rawFromBytes(Buffer.from(bytes)))
    .filter((raw) => !/\/|^\.\.?$/.test(raw))
  await fc.assert(
    fc.asyncProperty(name, name, async (directory, file) => {
      const path = `${directory}/${file}`
      for (const pattern of [file, path].map(rawToExactText)) {
        expect(await selectEntries(manifestOf([path]), [pattern])).toContainEqual({ type: 'file', path })
      }
    }),
    { numRuns: 500 },
  )
})

test('patterns that would make a matcher backtrack are answered', async () => {
  const files = [`${'0'.repeat(250)}.bin`, `${'d/'.repeat(1000)}f`]
  const patterns = [`${'*0'.repeat(100)}*.json`, `${'**/d/'.repeat(200)}x`, '[\\a'.repeat(1000), '{'.repeat(4000)]
  expect(await select(files, ...patterns, '*0*0*0*.bin')).toEqual([files[0]])
})

test('a long chain of links is followed to its end', async () => {
  const links = Array.from({ length: 20_000 }, (_, n) => ({ type: 'link', path: `${n + 1}/to`, target: `../${n}` }))
  const manifest = manifestOf(['0/end', 'other'], ...links)
  const selected = await selectEntries(manifest, ['/20000'])
  expect(selected).toHaveLength(manifest.entries.length - 1)
  expect(selected[2].path).toBe('0/end')
})

test('a long match lets timers run, and ends with its signal', async () => {
  const manifest = manifestOf(Array.from({ length: 20_000 }, (_, n) => `${'0'.repeat(200)}${n}`))
  const selecting = selectEntries(manifest, [`*${'0'.repeat(100)}x{1..500}`], AbortSignal.timeout(50))
  await expect(selecting).rejects.toMatchObject({ name: 'TimeoutError' })
})

test.each([
  ['cannot be empty', ['/']],
  ['at most 4,096 bytes', ['é'.repeat(2049)]],
  ['at most 1,000 patterns', Array.from({ length: 1001 }, String)],
  ['at most 10,000 patterns', ['{a,b}'.repeat(40)]],
  ['at most 10,000 patterns', ['{1..999999999999}']],
  ['1 MiB in all', [`${'x'.repeat(4000)}{1..999}`]],
])('patterns are refused: %s', async (message, patterns) => {
  await expect(select(['a'], ...patterns)).rejects.toThrow(message)
})
