import { setFlagsFromString } from 'node:v8'

/** Only for a process that is nothing but a daemon: these hold for all of it. */
export function tuneEngine(): void {
  // V8 leaves a small heap about 8 MB of room, and counts buffers against that. Unpacking or decrypting blocks would then
  // set off a full collection every hundred or so.
  setFlagsFromString('--heap-growing-percent=100')
  // The data path is mostly calls into native code. Compiling it with inlining takes longer than that ever wins back.
  setFlagsFromString('--no-turbo-inlining')
}
