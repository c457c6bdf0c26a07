// How the node and its broadcasts look from outside.
import type { Info, Listed, PeerSummary, Resolved, Status } from '../api/types.ts'
import { VERSION } from '../base/version.ts'
import type { BroadcastRecord } from '../catalog/catalog.ts'
import { hashAt } from '../content/hash.ts'
import type { Entry, Manifest } from '../content/manifest.ts'
import { rawToText } from '../content/raw-path.ts'
import { refOf } from '../content/reference.ts'
import { incompatibility } from '../mesh/compatibility.ts'
import type { Parts } from './parts.ts'

/** Why the node is not ready, or nothing if it is. */
export function waitingFor({ catalog, mesh }: Pick<Parts, 'catalog' | 'mesh'>): string | undefined {
  return catalog.ready ? undefined : (mesh.waitingFor ?? 'the catalog has yet to arrive from a peer')
}

export function statusOf(
  parts: Pick<Parts, 'settings' | 'mesh' | 'catalog' | 'store' | 'transfers'>,
): Omit<Status, 'follows'> {
  const { mesh, catalog, store, transfers, settings } = parts
  return {
    peerId: mesh.id,
    ready: catalog.ready,
    waitingFor: waitingFor(parts),
    addresses: mesh.addresses,
    peers: mesh.peers().length,
    sentBytes: transfers.sentBytes,
    receivedBytes: transfers.receivedBytes,
    storeBytes: store.usedBytes,
    version: VERSION,
    pid: process.pid,
    zone: settings.zone,
    labels: settings.labels,
    unannounced: mesh.providers.backlog,
    privatePaths: [settings.home, settings.store.dir, settings.secretFile],
  }
}

export function peersOf({ mesh, transfers }: Pick<Parts, 'mesh' | 'transfers'>): PeerSummary[] {
  return mesh.peers().map((peer) => {
    const { id, host, addresses, version, pieceProtocol, zone, labels } = peer
    const versions = { version, pieceProtocol, incompatible: incompatibility(peer) }
    return { peerId: id, host, addresses, ...versions, zone, labels, ...transfers.traffic(id) }
  })
}

export function resolved(broadcast: BroadcastRecord): Resolved {
  const { name, digest, kind, size, pieces, publisher } = broadcast
  return { name, digest, ref: refOf(broadcast), kind, size, pieces, publisher }
}

export function listed({ catalog, store }: Pick<Parts, 'catalog' | 'store'>, broadcast: BroadcastRecord): Listed {
  const holding = store.holding(broadcast.digest)
  return {
    ...resolved(broadcast),
    filename: broadcast.filename,
    tags: catalog.tagsOf(broadcast),
    held: holding?.complete ?? false,
    heldBytes: holding?.heldBytes ?? 0,
    pins: [...new Set(holding?.pins.map((pin) => pin.replace(/:.*/, '')))],
  }
}

export function infoOf(parts: Pick<Parts, 'catalog' | 'store'>, broadcast: BroadcastRecord, manifest: Manifest): Info {
  const { entries, name, encoding, pieceSize, pieceIds } = manifest
  const files = manifest.kind === 'directory' ? entries.slice(1) : entries.map((entry) => ({ ...entry, path: name }))
  return {
    ...listed(parts, broadcast),
    publishedAt: new Date(broadcast.publishedAt).toISOString(),
    base: broadcast.base,
    encoding: encoding || undefined,
    pieceSize,
    pieceIds: Array.from({ length: broadcast.pieces }, (_, piece) => hashAt(pieceIds, piece)),
    files: files.map(shownEntry),
  }
}

function shownEntry(entry: Entry): Info['files'][number] {
  const shown = { path: rawToText(entry.path), type: entry.type, size: 0 }
  if (entry.type === 'file') return { ...shown, size: entry.size, executable: entry.executable }
  return entry.type === 'link' ? { ...shown, target: rawToText(entry.target) } : shown
}
