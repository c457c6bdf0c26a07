// Bundles the source into dist/. One file loads several times faster than the thousand modules behind it.
import { existsSync, readFileSync } from 'node:fs'
import { build } from 'esbuild'

const entryPoints = {
  index: 'src/index.ts',
  cli: 'src/cli/main.ts',
  'snapshot-worker': 'src/client/snapshot/worker.ts',
}

/** The status page's files are for the browser, so they are bundled as text. */
const rawText = {
  name: 'raw-text',
  setup(plugin) {
    plugin.onLoad({ filter: /\/monitor\/page\// }, ({ path }) => ({ contents: readFileSync(path), loader: 'text' }))
  },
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
  plugins: [rawText],
  logLevel: 'warning',
})
