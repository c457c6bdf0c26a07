import fs from 'node:fs'
import * as z from 'zod'
import type { CopyFolder } from '../blocks/copy-folder.ts'
import { asBuffer } from '../content/hash.ts'
import { rawToBytes } from '../content/raw-path.ts'

const { O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_WRONLY } = fs.constants
const LABEL = 'label'

/** What only the database knows of a copy, repeated beside its bytes in case the database is lost or set back. */
export interface Label {
  pins: string[]
  /** The catalog's signed records of its names and tags. */
  names: Uint8Array[]
}

const storedLabel = z.object({
  pins: z.array(z.string()),
  names: z.array(z.base64().transform((text) => Buffer.from(text, 'base64'))),
})

/** It is not synced, so a power cut may have left it missing or torn. */
export function readLabel(folder: CopyFolder): Label | undefined {
  try {
    return storedLabel.parse(JSON.parse(textOf(folder)))
  } catch {
    return undefined
  }
}

export function writeLabel(folder: CopyFolder, { pins, names }: Label): void {
  const text = `${JSON.stringify({ pins, names: names.map((name) => asBuffer(name).toString('base64')) })}\n`
  if (text === textOf(folder)) return
  // Without O_TRUNC, which makes ext4 write the file out as it is closed.
  const fd = folder.change(LABEL, (at) => fs.openSync(at, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0o644))
  try {
    fs.ftruncateSync(fd, fs.writeSync(fd, text))
  } finally {
    fs.closeSync(fd)
  }
}

const textOf = (folder: CopyFolder): string =>
  folder.lstat(LABEL)?.isFile() ? fs.readFileSync(rawToBytes(folder.absolute(LABEL)), 'utf8') : ''
