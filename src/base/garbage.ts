const COLLECT_EVERY = 4 << 20
let discarded = 0

/**
 * Says that a buffer which native code has just made is done with. Left to itself, V8 frees them by tens of MiB, the
 * allocator hands that back to the kernel, and faulting it in again costs more than filling it. Only a daemon has `gc`.
 */
export function discard({ length }: Uint8Array): void {
  if ((discarded += length) < COLLECT_EVERY) return
  discarded = 0
  globalThis.gc?.({ type: 'minor' })
}
