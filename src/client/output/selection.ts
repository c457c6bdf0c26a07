import { readFile } from 'node:fs/promises'
import type { Resolved } from '../../api/types.ts'
import { BcastdError } from '../../base/errors.ts'
import { folderPaths } from '../../content/folder.ts'
import { digestOf } from '../../content/hash.ts'
import { Layout, type PlacedFile } from '../../content/layout.ts'
import { decodeManifest } from '../../content/manifest-codec.ts'
import type { Entry, Manifest } from '../../content/manifest.ts'
import { type RawPath, rawFromText } from '../../content/raw-path.ts'
import { fetchEvents } from '../calls.ts'
import { type Connection, daemonLost } from '../connection.ts'
import type { FetchOptions } from '../options.ts'
import { throwStoreFailure } from './store-failure.ts'

/** The part of a broadcast that was asked for, and where the store keeps it. */
export class Selection {
  readonly manifest: Manifest
  readonly layout: Layout
  readonly entries: Entry[]
  /** Those of the entries that have bytes, by rising address. */
  readonly files: PlacedFile[]
  readonly size: number
  readonly folder: string
  readonly storedRoot: RawPath

  constructor(manifest: Manifest, entries: Entry[], folder: string) {
    const picked = new Set(entries)
    this.manifest = manifest
    this.layout = new Layout(manifest)
    this.entries = entries
    this.files = this.layout.files.filter(({ entry }) => picked.has(entry))
    this.size = this.files.reduce((sum, { entry }) => sum + entry.size, 0)
    this.folder = folder
    this.storedRoot = folderPaths(folder).root(manifest.name)
  }
}

export interface Preview extends AsyncDisposable {
  broadcast: Resolved
  selection: Selection
}

/** Learns what a fetch would bring, without moving any content. The store keeps the folder until this is disposed of. */
export async function preview(connection: Connection, ref: string, options: FetchOptions): Promise<Preview> {
  const { only = [], wait, signal } = options
  const events = fetchEvents(connection, ref, { wait, signal, manifestOnly: true })
  const release = async () => {
    await events.return()
  }
  try {
    const { value: start } = await events.next()
    if (start?.event !== 'start') throw daemonLost()
    const manifest = await readManifest(connection, start.folder, start.broadcast)
    const entries =
      only.length > 0
        ? await (await import('../../content/select.ts')).selectEntries(manifest, only, signal)
        : manifest.entries
    const selection = new Selection(manifest, entries, start.folder)
    return { broadcast: start.broadcast, selection, [Symbol.asyncDispose]: release }
  } catch (error) {
    await release()
    throw error
  }
}

async function readManifest(
  connection: Connection,
  folder: string,
  { name, ref, digest }: Resolved,
): Promise<Manifest> {
  try {
    const bytes = await readFile(folderPaths(folder).manifest)
    if (digestOf(bytes) === digest) return decodeManifest(bytes)
    throw new BcastdError('failed', `the manifest of ${name} is damaged in the store: run "bcastd verify ${name}"`)
  } catch (error) {
    return throwStoreFailure(connection, { ref, path: rawFromText(folder) }, error)
  }
}
