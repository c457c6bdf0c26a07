export interface Follow {
  tag: string
  /** A symbolic link that is flipped to each new version once it is whole. */
  link?: string
  /** A program and its arguments, run on a new version before the flip. If it fails, there is no flip. */
  check?: string[]
  /** A program and its arguments, run after each flip. No shell sees them. */
  exec?: string[]
  /** How long one run of `check` or `exec` may take. Infinity when there is no limit. */
  timeoutMs: number
}

/** Everything that a node can be told, checked and with defaults filled in. Paths are absolute, sizes are bytes. */
export interface Settings {
  home: string
  secretFile: string
  /** Multiaddrs. */
  bootstrap: string[]
  /** Unset means the default address, or a free port if that is taken and there is a bootstrap address. */
  listen?: string[]
  announce: string[]
  pieceSize: number
  stallTimeoutMs: number
  /** How many move blocks. */
  threads: number | 'auto'
  zone?: string
  labels: Record<string, string>
  follow: Follow[]
  store: { dir: string; maxSize: number; cacheSize: number }
  /** Bytes per second. Infinity when there is no cap. */
  limit: { upload: number; download: number }
  lane: { enabled: boolean; port: number }
  dht: { recordLifetimeMs: number }
  /** `control` is the owner's socket. `shared` can only look and fetch, and exists when `groupId` is set. */
  socket: { control: string; shared: string; groupId?: number }
  /** `hookOutput` is whom the status page shows what hooks have printed. */
  http: { listen?: { host: string; port: number }; hookOutput: 'owner' | 'anyone' | 'nobody' }
  log: { level: 'debug' | 'info' | 'warn' | 'error' | 'silent' }
}
