// Bundles the source into dist/. A few files load several times faster than the thousand modules behind them.
import { readFileSync, rmSync } from 'node:fs'
import { basename, resolve } from 'node:path'
import { build } from 'esbuild'

// Comments and indentation are a third of what Node has to scan at each start. Names stay, for stack traces.
const compact = { minifyWhitespace: true, lineLimit: 200 }
const shared = { bundle: true, platform: 'node', target: 'node20.19', logLevel: 'warning', ...compact }
const entryPoints = {
  index: 'src/index.ts',
  'snapshot-worker': 'src/client/snapshot/worker.ts',
  'mover-worker': 'src/blocks/worker.ts',
  'patch-worker': 'src/patches/worker.ts',
}

/** What src/cli imports only when it needs it, the daemon above all, is left out and becomes an entry of its own. */
const lazyPartsApart = {
  name: 'lazy-parts-apart',
  setup(plugin) {
    plugin.onResolve({ filter: /\.ts$/ }, ({ kind, importer, path, resolveDir }) => {
      if (kind !== 'dynamic-import' || !importer.startsWith(resolve('src/cli'))) return undefined
      const name = `cli-${basename(path, '.ts')}`
      entryPoints[name] = resolve(resolveDir, path)
      return { path: `./${name}.js`, external: true }
    })
  },
}

/** The status page's files are for the browser, so they are bundled as text. */
const rawText = {
  name: 'raw-text',
  setup(plugin) {
    plugin.onLoad({ filter: /\/monitor\/page\// }, ({ path }) => ({ contents: readFileSync(path), loader: 'text' }))
  },
}

/** A fifth of the daemon's source would be a table for Kademlia's refresh, which never runs. */
const noRefreshTable = {
  name: 'no-refresh-table',
  setup(plugin) {
    plugin.onLoad({ filter: /kad-dht\/.*\/generated-prefix-list\.js$/ }, () => ({ contents: 'export default []' }))
  },
}

rmSync('dist', { recursive: true, force: true })

// One small CommonJS file, which Node starts sooner than modules.
await build({
  ...shared,
  entryPoints: ['src/cli/main.ts'],
  outfile: 'dist/cli.cjs',
  format: 'cjs',
  define: { 'import.meta.url': '__filename' },
  plugins: [lazyPartsApart],
})

await build({
  ...shared,
  entryPoints,
  outdir: 'dist',
  splitting: true,
  format: 'esm',
  // These load native code from their own folders.
  external: ['classic-level', '@toondepauw/node-zstd'],
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
  plugins: [rawText, noRefreshTable],
})
