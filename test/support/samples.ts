import { createCipheriv, createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { chmod, mkdir, mkdtemp, readdir, readFile, readlink, rm, stat, symlink, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { BLOCK_SIZE, DEFAULT_PIECE_SIZE } from '../../src/content/limits.ts'

/** Nothing, one byte, and each side of a block's and a piece's end. */
export const AWKWARD_SIZES = [0, 1, ...[BLOCK_SIZE, DEFAULT_PIECE_SIZE].flatMap((size) => [size - 1, size, size + 1])]

/** Bytes that do not compress, the same for the same seed. */
export function sample(size: number, seed: number | string = 0): Buffer {
  const key = createHash('sha256').update(String(seed)).digest()
  return createCipheriv('aes-256-ctr', key, Buffer.alloc(16)).update(Buffer.alloc(size))
}

/** `toEqual` takes seconds for each megabyte of a Buffer. Compare these instead. */
export function fingerprint(bytes: Uint8Array | string): string {
  return `${Buffer.byteLength(bytes)} bytes, sha256 ${createHash('sha256').update(bytes).digest('hex')}`
}

export interface Scratch extends AsyncDisposable {
  path: string
  join(...names: string[]): string
}

/** A temporary directory that goes when its scope ends. */
export async function scratch(): Promise<Scratch> {
  const path = await mkdtemp(join(tmpdir(), 'bcastd-test-'))
  return {
    path,
    join: (...names) => join(path, ...names),
    async [Symbol.asyncDispose]() {
      if (!existsSync(path)) return
      await makeRemovable(path)
      await rm(path, { recursive: true, force: true, maxRetries: 3 })
    },
  }
}

/** A store's directories may be read-only, which stops anyone but root from emptying them. */
async function makeRemovable(directory: string | Buffer): Promise<void> {
  await chmod(directory, 0o700)
  for (const entry of await readdir(directory, { withFileTypes: true, encoding: 'buffer' })) {
    if (entry.isDirectory()) await makeRemovable(Buffer.concat([Buffer.from(directory), Buffer.from('/'), entry.name]))
  }
}

type Content = string | Uint8Array
/** Paths to contents. `null` is an empty directory. */
export type Tree = Record<string, Content | { executable: Content } | { link: string } | null>

export async function writeTree(root: string, tree: Tree): Promise<string> {
  await mkdir(root, { recursive: true })
  for (const [name, entry] of Object.entries(tree)) {
    const path = join(root, name)
    await mkdir(entry === null ? path : dirname(path), { recursive: true })
    if (entry === null) continue
    if (typeof entry === 'string' || entry instanceof Uint8Array) await writeFile(path, entry)
    else if ('link' in entry) await symlink(entry.link, path)
    else await writeFile(path, entry.executable, { mode: 0o755 })
  }
  return root
}

/** A tree as `writeTree` takes it, but a file that is not short text is given by its fingerprint. */
export async function readTree(root: string, below = ''): Promise<Tree> {
  const entries = await readdir(join(root, below), { withFileTypes: true })
  const tree: Tree = entries.length === 0 && below ? { [below]: null } : {}
  for (const entry of entries) {
    const name = join(below, entry.name)
    const path = join(root, name)
    if (entry.isDirectory()) Object.assign(tree, await readTree(root, name))
    else if (entry.isSymbolicLink()) tree[name] = { link: await readlink(path) }
    else {
      const content = summarize(await readFile(path))
      tree[name] = (await stat(path)).mode & 0o100 ? { executable: content } : content
    }
  }
  return tree
}

function summarize(bytes: Buffer): string {
  return bytes.length <= 1024 && !bytes.toString().includes('\uFFFD') ? bytes.toString() : fingerprint(bytes)
}
