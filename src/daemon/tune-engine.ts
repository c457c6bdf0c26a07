import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

/** Only for a process that is nothing but a daemon: these hold for all of it. */
export function tuneEngine(): void {
  // V8 leaves a small heap about 8 MB of room, and counts buffers against that. Unpacking or decrypting blocks would then
  // set off a full collection every hundred or so.
  setFlagsFromString('--heap-growing-percent=100')
  // For base/garbage.ts. Only contexts that are made from now on get it by themselves.
  setFlagsFromString('--expose-gc')
  globalThis.gc = runInNewContext('gc') as NodeJS.GCFunction
  // The data path is mostly calls into native code, and optimising the rest costs about what it wins back. So V8 waits three
  // times as long as usual. Later versions have a cheaper compiler for this, and not this flag.
  if (process.versions.v8.startsWith('11.')) setFlagsFromString('--interrupt-budget=200000')
}
