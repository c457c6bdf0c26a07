import type { Progress, RolloutEvent } from '../api/types.ts'

/** Milliseconds, or text such as `'10m'`. */
export type Duration = number | string

export interface Abortable {
  signal?: AbortSignal
}

export interface ConnectOptions extends Abortable {
  /** The daemon's home. Default: `BCASTD_HOME`, else the user's XDG data directory. */
  home?: string
  /** A socket to use in place of the home's. Default: `BCASTD_SOCKET`. */
  socket?: string
  /** How many encoded bytes of values to keep in memory, as a number or as text such as `'1GiB'`. Default 512 MiB. */
  cacheSize?: number | string
}

export interface LifetimeOptions extends Abortable {
  /** Moved to the new broadcast once its replicas exist. */
  tag?: string
  /** The version to make a patch from. Default: the tag's, else the newest held broadcast of the same file name. */
  base?: string
  /** How many other nodes must keep a pinned copy before the call returns. */
  replicas?: number
  /** Destroy it after this much of the daemon's running time, unless a tag points at it. */
  ttl?: Duration
}

export interface PublishProgress {
  copiedBytes: number
  /** Unknown for a stream. */
  totalBytes?: number
}

export interface PublishOptions extends LifetimeOptions {
  /** Publish what links out of the tree lead to, rather than refusing them. */
  dereference?: boolean
  /** What receivers will call it. Default: the path's last name. */
  filename?: string
  /** Publish nothing unless the file or stream has exactly this many bytes: a number, or text such as `'4MiB'`. */
  size?: number | string
  /** Publish nothing unless the file or stream has this SHA-256, in hex. */
  sha256?: string
  /** Let content with no bytes take the tag. */
  allowEmpty?: boolean
  onProgress?: (progress: PublishProgress) => void
  /** Told of what was left out, and of a wait for a pipe's writer. */
  onNotice?: (message: string) => void
}

export interface BroadcastOptions extends LifetimeOptions {
  /** `'v8'`, the default, carries all that structured clone does. Other languages can read `'json'`. */
  encoding?: 'v8' | 'json'
}

export interface WaitOptions extends Abortable {
  /** How long to wait for the name or a holder to appear. */
  wait?: Duration
}

export interface FetchOptions extends WaitOptions {
  /** Glob patterns that pick files from a directory. */
  only?: string[]
  onProgress?: (progress: Progress) => void
}

export interface GetOptions extends FetchOptions {
  /** Default: the publisher's name for it, in the current directory. */
  output?: string
  /** Overwrite the broadcast's own paths. Nothing else is deleted. */
  force?: boolean
  /** Told of what `force` left in place. */
  onNotice?: (message: string) => void
}

export interface RolloutOptions extends Abortable {
  /** Keep watching until no node is fetching. */
  wait?: boolean
  onProgress?: (event: RolloutEvent) => void
}

export interface PushOptions extends Omit<RolloutOptions, 'wait'> {
  /** Only nodes that have all of these labels. `zone` counts as one. */
  to?: Record<string, string>
  /** The share of those nodes, from 0 to 1, that must have it. Default 1. */
  minReady?: number
}

export interface DestroyOptions extends Abortable {
  /** Even while a tag points at it. */
  force?: boolean
}

export interface UnpersistOptions extends Abortable {
  /** Drop every node's unpinned copy, and not only this node's. */
  everywhere?: boolean
  /** Even if that may be the last copy. */
  force?: boolean
}
