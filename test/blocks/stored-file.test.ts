import { renameSync, rmSync, statSync, writeFileSync, writeSync } from 'node:fs'
import { expect, test } from 'vitest'
import { CopyFolder } from '../../src/blocks/copy-folder.ts'
import { BLANK, StampTable } from '../../src/blocks/stamp-table.ts'
import { changeFile } from '../../src/blocks/stored-file.ts'
import { scratch } from '../support/samples.ts'

const MEDDLINGS = {
  'left alone': () => {},
  deleted: (path: string) => rmSync(path),
  'moved away': (path: string) => renameSync(path, `${path}.moved`),
  replaced(path: string) {
    writeFileSync(`${path}.new`, 'other')
    renameSync(`${path}.new`, path)
  },
}

test.each(Object.entries(MEDDLINGS).flatMap(([how, meddle]) => [0, 1].map((earlier) => ({ how, meddle, earlier }))))(
  'a file that is $how between overlapping writes, after $earlier others, is vouched for only if it is whole',
  async ({ how, meddle, earlier }) => {
    await using dir = await scratch()
    const copy = { folder: new CopyFolder(dir.path), stamps: StampTable.ofSize(1) }
    copy.stamps.stamps[0] = BLANK
    const write = (meanwhile?: () => Promise<void>) =>
      changeFile(copy, { path: 'data', executable: false, stamp: 0 }, { isWhole: false }, async (fd) => {
        writeSync(fd, 'bytes')
        await meanwhile?.()
      })
    if (earlier) await write()

    await write(() => {
      meddle(dir.join('data'))
      return write()
    })

    expect(copy.stamps.stamps[0]).toBe(how === 'left alone' ? statSync(dir.join('data')).ctimeMs : 0)
  },
)
