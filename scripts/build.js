// Bundles the source into dist/. One file loads several times faster than the thousand modules behind it.
import { existsSync } from 'node:fs'
import { build } from 'esbuild'

const entryPoints = {
  index: 'src/index.ts',
  cli: 'src/cli/main.ts',
  'snapshot-worker': 'src/client/snapshot/worker.ts',
}

await build({
  entryPoints: Object.fromEntries(Object.entries(entryPoints).filter(([, path]) => existsSync(path))),
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // These load native code from their own folders.
  external: ['classic-level', '@toondepauw/node-zstd'],
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
  logLevel: 'warning',
})
