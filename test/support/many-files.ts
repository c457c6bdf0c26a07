import { linkSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { sample } from './samples.ts'

/** In folders of a thousand. Hard links are far quicker to make than files. */
export function writeManyFiles(root: string, count: number, size = 100) {
  for (let folder = 0; folder < count / 1000; folder++) {
    const pathOf = (file: number) => join(root, `${folder}/file-${file}.json`)
    mkdirSync(join(root, `${folder}`), { recursive: true })
    writeFileSync(pathOf(0), sample(size, folder))
    for (let file = 1; file < 1000; file++) linkSync(pathOf(0), pathOf(file))
  }
}
