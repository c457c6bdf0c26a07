import { generateKeyPairSync } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import { join } from 'node:path'
import { ClassicLevel } from 'classic-level'
import { pino } from 'pino'
import { expect } from 'vitest'
import type { Database } from '../../src/base/database.ts'
import { Catalog } from '../../src/catalog/catalog.ts'
import { type CatalogRecord, createRecord, type Statement } from '../../src/catalog/record.ts'
import { signerOf } from '../../src/catalog/signature.ts'
import { openSublevel } from '../../src/catalog/storage/sublevel.ts'
import type { Facts } from '../../src/content/facts.ts'
import { sha256 } from '../../src/content/hash.ts'
import { type AddOptions, type Meshes, startMeshes, type TestMesh } from '../support/meshes.ts'

export const signal = new AbortController().signal
setMaxListeners(0, signal)
export const log = pino({ enabled: false })
export const eventually = <T>(read: () => T) => expect.poll(read, { timeout: 30_000, interval: 10 })

const { d = '', x = '' } = generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' })
export const sign = signerOf({ raw: Buffer.concat([Buffer.from(d, 'base64url'), Buffer.from(x, 'base64url')]) })

export const signed = (statement: Statement, at = 0): CatalogRecord => createRecord(statement, sign, at)

export function facts(content: string | number): Facts {
  const digest = sha256(Buffer.from(String(content)))
  return { digest, manifestSize: 90, kind: 'file', filename: 'model.bin', size: 1000, pieces: 1 }
}

export const naming = (number: number, content: string | number = number): CatalogRecord =>
  signed({ type: 'name', number, ...facts(content) })

export const openDatabase = (home: string): Database => new ClassicLevel(join(home, 'db'), { valueEncoding: 'view' })

/** Puts records into the home of a node that is not running, in the first format: its next start indexes them. */
export async function seed(home: string, records: Pick<CatalogRecord, 'id' | 'bytes'>[]): Promise<void> {
  await using db = openDatabase(home)
  const sublevel = await openSublevel(db)
  await sublevel.batch(records.map(({ id, bytes }) => ({ type: 'put', key: `record/${id}`, value: bytes })))
  await sublevel.put('format', Uint8Array.of(1))
}

/** A catalog on a real mesh, whose incoming requests can be counted, lost or held up. */
export class Member {
  mesh!: TestMesh
  catalog!: Catalog
  /** Each request that it served, with the size of request and answer together. */
  served: { method: string; bytes: number }[] = []
  /** Requests of methods that match fail. */
  losing: RegExp | undefined
  thaw = (): void => {}
  #frozen: Promise<void> | undefined
  #db: Database | undefined

  async open(mesh: TestMesh): Promise<void> {
    const onRequest = mesh.onRequest.bind(mesh)
    mesh.onRequest = (method, handle) =>
      onRequest(method, async (body, from) => {
        await this.#frozen
        if (this.losing?.test(method)) throw new Error('lost')
        const answer = await handle(body, from)
        this.served.push({ method, bytes: body.length + answer.length })
        return answer
      })
    this.mesh = mesh
    this.#db = openDatabase(mesh.home)
    this.catalog = await Catalog.open({ db: this.#db, network: mesh, log })
  }

  async close(): Promise<void> {
    await this.catalog?.stop()
    await this.#db?.close()
  }

  /** It stays connected, and answers nothing until `thaw`. */
  freeze(): void {
    this.#frozen = new Promise((resolve) => (this.thaw = resolve))
  }

  publish(content: string | number) {
    return this.catalog.publish(facts(content), signal)
  }

  resolve(ref: string, waitMs?: number) {
    return this.catalog.resolve(ref, { signal, waitMs })
  }

  names(): string[] {
    return this.catalog.list().map(({ name }) => name)
  }
}

export class Members {
  readonly all: Member[] = []
  readonly meshes: Meshes

  constructor(meshes: Meshes) {
    this.meshes = meshes
  }

  async add(options: AddOptions = {}, member = new Member()): Promise<Member> {
    if (!this.all.includes(member)) this.all.push(member)
    await this.meshes.add({ ...options, prepare: (mesh) => member.open(mesh) })
    return member
  }

  async stop(member: Member): Promise<void> {
    await member.catalog.stop()
    await this.meshes.stop(member.mesh)
    await member.close()
  }

  /** Starts a stopped member again in its home. */
  resume(member: Member, options: AddOptions = {}): Promise<Member> {
    return this.add({ ...options, home: member.mesh.home }, member)
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.all.map((member) => member.close()))
    await this.meshes[Symbol.asyncDispose]()
  }
}

/** The first is the founder. All are connected to each other, and ready. */
export async function startMembers(count: number): Promise<Members> {
  const members = new Members(await startMeshes(0))
  for (let started = 0; started < count; started++) await members.add()
  await members.meshes.connected()
  await eventually(() => members.all.every(({ catalog }) => catalog.ready)).toBe(true)
  return members
}

/** Ends a partition between two clusters. */
export const meet = (a: Member, b: Member) => a.mesh.connect({ id: b.mesh.id, addresses: b.mesh.addresses }, signal)

export const failure = (code: string, text = '') => ({ code, message: expect.stringContaining(text) })
