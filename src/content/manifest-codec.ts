import { reader } from 'protons-runtime'
import { BcastdError, messageOf } from '../base/errors.ts'
import { MAX_ENTRIES, MAX_MANIFEST_SIZE, MIB } from './limits.ts'
import { checkManifest } from './manifest-check.ts'
import { ManifestHeader, WireEntry, WireManifest } from './manifest.generated.ts'
import { type Entry, KINDS, type Manifest } from './manifest.ts'
import { rawFromBytes, rawToBytes } from './raw-path.ts'

const VERSION = 1
const ENTRIES_FIELD = 6
const ENTRIES_PER_PART = 256
const NOTHING = new Uint8Array()

export function encodeManifest(manifest: Manifest): Uint8Array {
  checkManifest(manifest)
  const bytes = Buffer.concat([...encodeInParts(manifest)])
  if (bytes.length > MAX_MANIFEST_SIZE) {
    const limit = `${MAX_MANIFEST_SIZE / MIB} MiB`
    throw new BcastdError('refused', `the paths and piece ids need more than a manifest's ${limit}: publish in parts`)
  }
  return bytes
}

/** Messages that follow each other read as one. Encoding all entries at once would take many times the result's memory. */
function* encodeInParts({ kind, name, encoding, pieceSize, entries, pieceIds }: Manifest): Generator<Uint8Array> {
  yield WireManifest.encode({ version: VERSION, kind, name: rawToBytes(name), encoding, pieceSize })
  for (let start = 0; start < entries.length; start += ENTRIES_PER_PART) {
    yield WireManifest.encode({ entries: entries.slice(start, start + ENTRIES_PER_PART).map(entryToWire) })
  }
  yield WireManifest.encode({ pieceIds })
}

/** Returns only manifests that are safe to write out, whoever made the bytes. */
export function decodeManifest(bytes: Uint8Array): Manifest {
  const wire = parse(() => ManifestHeader.decode(bytes))
  const kind = KINDS.find((known) => known === wire.kind)
  if (wire.version > VERSION) {
    throw new BcastdError('invalid', `the manifest has format ${wire.version}: upgrade bcastd to read it`)
  }
  if (wire.version !== VERSION || !kind) throw new BcastdError('invalid', 'the manifest has no known version and kind')
  const manifest = {
    kind,
    name: rawFromBytes(wire.name),
    encoding: wire.encoding,
    pieceSize: wire.pieceSize,
    entries: parse(() => decodeEntries(bytes)),
    // A copy, so that the manifest does not keep all of `bytes` alive.
    pieceIds: Buffer.from(wire.pieceIds),
  }
  checkManifest(manifest)
  return manifest
}

/** All of them at once in their wire form would take several times the memory of the manifest. */
function decodeEntries(bytes: Uint8Array): Entry[] {
  const entries: Entry[] = []
  for (const fields = reader(bytes); fields.pos < fields.len;) {
    const tag = fields.uint32()
    if (tag >>> 3 !== ENTRIES_FIELD) fields.skipType(tag & 7)
    else if (entries.length > MAX_ENTRIES) throw new Error('it has too many entries')
    else entries.push(entryFromWire(WireEntry.codec().decode(fields, fields.uint32())))
  }
  return entries
}

function parse<T>(decode: () => T): T {
  try {
    return decode()
  } catch (cause) {
    throw new BcastdError('invalid', `the manifest cannot be read: ${messageOf(cause)}`, { cause })
  }
}

function entryToWire(entry: Entry): WireEntry {
  const blank = { path: rawToBytes(entry.path), type: 0, size: 0, executable: false, target: NOTHING }
  if (entry.type === 'file') return { ...blank, size: entry.size, executable: entry.executable }
  if (entry.type === 'directory') return { ...blank, type: 1 }
  return { ...blank, type: 2, target: rawToBytes(entry.target) }
}

function entryFromWire(wire: WireEntry): Entry {
  const path = rawFromBytes(wire.path)
  if (wire.type === 0) return { type: 'file', path, size: wire.size, executable: wire.executable }
  if (wire.type === 1) return { type: 'directory', path }
  if (wire.type === 2) return { type: 'link', path, target: rawFromBytes(wire.target) }
  throw new Error(`it has an entry of unknown type ${wire.type}`)
}
