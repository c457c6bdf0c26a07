import prettyBytes from 'pretty-bytes'

/** For people: `1.5 GiB`. */
export const showSize = (bytes: number): string => prettyBytes(Math.max(0, Math.round(bytes)), { binary: true })
