// What the control API takes and gives. The daemon and the client both compile against this file.
import type { ErrorCode } from '../base/errors.ts'
import type { Footprint } from '../base/footprint.ts'
import type { Kind } from '../content/manifest.ts'

/** The body of every failed response, and of a stream's last line when it fails part way. */
export interface ErrorBody {
  error: { code: ErrorCode; message: string }
}

export interface Status {
  peerId: string
  /** It has met another member and has the catalog, or has no bootstrap address but its own. */
  ready: boolean
  /** Why it is not ready. */
  waitingFor?: string
  addresses: string[]
  /** How many members it is connected to. */
  peers: number
  sentBytes: number
  receivedBytes: number
  storeBytes: number
  version: string
  pid: number
  zone?: string
  labels: Record<string, string>
  /** Provider records that have yet to go out. */
  unannounced: number
  /** The tags that it follows. */
  follows: FollowStatus[]
  /** What must never be published: the home, the store and the secret's file. */
  privatePaths: string[]
  /** Hashes by which a publisher knows a copy of the secret. Only on the control socket, and only when asked for. */
  secretFingerprints?: string[]
}

export type HookKind = 'check' | 'exec'

/** How one hook of a follower went for one version. */
export interface HookResult {
  tag: string
  /** The version's name. */
  name: string
  hook: HookKind
  /** Of the `follow` entry that it belongs to. */
  link?: string
  /** It stays `failed` while it is tried again. It is `stopped` if the tag's move cut its first run short. */
  state: 'running' | 'passed' | 'failed' | 'stopped'
  attempts: number
  /** How it ended, such as `exited with 3`. */
  error?: string
  /** The end of its standard output and error. Never on the shared socket. */
  output?: string
}

export interface FollowStatus {
  tag: string
  /** `absent` until the tag is first set. */
  state: 'absent' | 'fetching' | 'ready' | 'failed'
  /** What the tag points at. */
  wanted?: Pick<Resolved, 'name' | 'digest'>
  /** What was last flipped to. */
  current?: Pick<Resolved, 'name' | 'digest'>
  error: string | null
  /** For those two versions. */
  hooks: HookResult[]
}

export interface PeerSummary {
  peerId: string
  host: string
  addresses: string[]
  version: string
  pieceProtocol: number
  /** Why no content can be exchanged with it, if it speaks another piece protocol. */
  incompatible?: string
  carrier: 'lane' | 'stream'
  zone?: string
  labels: Record<string, string>
  /** Piece traffic with this peer. */
  sentBytes: number
  receivedBytes: number
}

export interface Resolved {
  name: string
  digest: string
  /** `name@digest`. */
  ref: string
  kind: Kind
  size: number
  pieces: number
  /** The peer id of the node that published it. */
  publisher: string
}

export interface Listed extends Resolved {
  filename: string
  tags: string[]
  /** Whether this node has all of it. */
  held: boolean
  heldBytes: number
  /** What keeps it from being evicted here: `publisher`, `replica`, `path` or `follow`. */
  pins: string[]
}

export interface Info extends Listed {
  publishedAt: string
  /** The digest of the version that a patch for it leads from. */
  base?: string
  encoding?: string
  pieceSize: number
  pieceIds: string[]
  files: { path: string; type: 'file' | 'directory' | 'link'; size: number; executable?: boolean; target?: string }[]
}

export interface PublishSettings {
  /** Moved to the new broadcast once its replicas exist. */
  tag?: string
  /** The version to make a patch from. Default: the tag's, else the newest held broadcast of the same file name. */
  base?: string
  /** How many other nodes must keep a pinned copy before publishing returns. */
  replicas?: number
  /** Destroy it after this many milliseconds of the pinning daemon's running time, unless a tag points at it. */
  ttlMs?: number
  /** Let content with no bytes take the tag. */
  allowEmpty?: boolean
}

/** Settings given here are only checked, so that a publish that cannot work fails before anything is copied. */
export interface DraftRequest extends PublishSettings {
  size: number
  /** What the files and directories will take of the disk. Default: that of one file. */
  footprint?: Footprint
}

/** A folder in the store for the client to fill. It lasts as long as the response that announced it stays open. */
export interface DraftOpened {
  id: string
  folder: string
  pieceSize: number
}

export interface FetchRequest {
  only?: string[]
  /** Keep it from eviction until `unpersist`, and have it on disk before saying that it is done. */
  pin?: boolean
  /** How long to wait for the name or a holder to appear. */
  waitMs?: number
  /** Send `start` and fetch no content, so that a client can see what would come before it asks for it. */
  manifestOnly?: boolean
  /** The client hashes what it reads, so the daemon hashes only the stored files that have changed. */
  clientVerifies?: boolean
}

export interface Progress {
  /** Of the bytes that were asked for. */
  heldBytes: number
  totalBytes: number
  bytesPerSecond: number
  sources: number
  /** What patches have rebuilt so far, less their own size. */
  savedBytes: number
}

/** Where the bytes of a fetch came from. */
export interface Tally {
  /** From peers: blocks and patches. */
  fetchedBytes: number
  /** The rest of what was asked for. */
  reusedBytes: number
  /** Of `fetchedBytes`, the patches. */
  patchBytes: number
  /** Of `reusedBytes`, what patches rebuilt, less their own size. */
  savedBytes: number
}

export interface Fetched extends Resolved, Tally {
  /** The read-only file or directory in the store. */
  path: string
  /** Where the name is not UTF-8, the exact path in base64. */
  pathBytes?: string
}

/** The lines of a fetch. After `done` the response stays open, and the copy is safe from eviction until it closes. */
export type FetchEvent =
  /** The manifest can now be read from `folder`. */
  | { event: 'start'; broadcast: Resolved; folder: string }
  /** Every wanted block in `ready`, rising pairs of start and end, is verified and can be read from the store's files. */
  | ({ event: 'progress'; ready: number[] } & Progress)
  | ({ event: 'done' } & Fetched)

export interface Holder {
  peerId: string
  addresses: string[]
}

export interface TagMove {
  sequence: number
  name: string
  digest: string
  movedBy: string
  movedAt: string
  /** The sequence numbers of moves that were made without knowledge of this one, nor this one of them. */
  conflictsWith?: number[]
}

export interface NodeProgress {
  peerId: string
  state: 'absent' | 'partial' | 'fetching' | 'ready' | 'failed' | 'silent'
  heldBytes: number
  bytesPerSecond: number
  /** What patches have saved the node on this broadcast. Absent if nothing. */
  savedBytes?: number
  error: string | null
  /** The hooks that the node has run for this broadcast as a follower. Absent if none. */
  hooks?: HookResult[]
  host?: string
  zone?: string
  pieceProtocol?: number
}

export interface PushRequest {
  /** Only nodes that have all of these labels. `zone` counts as one. */
  to?: Record<string, string>
  /** The share of those nodes, from 0 to 1, that must have it. Default 1. */
  minReady?: number
}

/** The lines of a push or a watched rollout. An `ErrorBody` line follows the last one if too few nodes finished. */
export interface RolloutEvent {
  event: 'progress' | 'done'
  broadcast: Resolved
  nodes: NodeProgress[]
}

export interface Unpersisted extends Resolved {
  /** How many nodes dropped a copy. */
  dropped: number
}

export interface Verified {
  name: string
  digest: string
  checkedBytes: number
  /** What was damaged: pieces by name, and `broadcast_3_manifest` for the manifest. */
  damaged: string[]
  /** What had been added to the stored tree, and has been moved out of it. */
  strays?: string[]
  repaired: boolean
  error: string | null
}
