// Conditional requests, as in RFC 9110, section 13. Nothing here has a time of modification, so no date ever counts.
import type { IncomingHttpHeaders } from 'node:http'

/** `etag` is the strong tag of what is asked for, if it has one. */
export function checkPreconditions(headers: IncomingHttpHeaders, etag?: string): 'met' | 'failed' | 'not-modified' {
  const { 'if-match': ifMatch, 'if-none-match': ifNoneMatch } = headers
  const lists = (header: string, spellings: string[]) =>
    header === '*' || (header.match(/(W\/)?"[^"]*"/g) ?? []).some((listed) => spellings.includes(listed))
  if (ifMatch !== undefined && !lists(ifMatch, etag ? [etag] : [])) return 'failed'
  return ifNoneMatch !== undefined && lists(ifNoneMatch, etag ? [etag, `W/${etag}`] : []) ? 'not-modified' : 'met'
}

/** The Range header, unless the part that the client has is of another version. It then needs the whole. */
export function rangeIfCurrent({ range, 'if-range': ifRange }: IncomingHttpHeaders, etag: string): string | undefined {
  return ifRange === undefined || ifRange === etag ? range : undefined
}
