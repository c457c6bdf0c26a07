import { LRUCache } from 'lru-cache'
import PQueue from 'p-queue'
import { type Database, keysUnder } from '../base/database.ts'
import { asBuffer } from '../content/hash.ts'
import { MIB } from '../content/limits.ts'
import { CopyRecord, PieceRecord, type Place } from './index.generated.ts'
import type { Mark } from './marker.ts'

/** The store's part of the database. Changes are visible at once, and reach the disk together at the next `commit`. */
export class StoreIndex {
  onCommit?: (commits: number) => void
  readonly #db
  /** Undefined stands for a deletion. */
  readonly #uncommitted = new Map<string, Uint8Array | undefined>()
  readonly #turns = new PQueue({ concurrency: 1 })
  readonly #pieces = new LRUCache<string, PieceRecord>({
    maxSize: 4 * MIB,
    sizeCalculation: ({ hashes, places }) => hashes.length + 128 * (places.length + 1),
  })
  #commitCount?: number

  constructor(db: Database) {
    this.#db = db.sublevel<string, Uint8Array>('store', { valueEncoding: 'view' })
  }

  open(): Promise<void> {
    return this.#db.open()
  }

  async *copies(): AsyncIterable<[digest: string, CopyRecord]> {
    for await (const [key, value] of this.#db.iterator(keysUnder('copy'))) {
      yield [key.slice('copy/'.length), CopyRecord.decode(value)]
    }
  }

  putCopy(digest: string, record: CopyRecord): void {
    this.#uncommitted.set(`copy/${digest}`, CopyRecord.encode(record))
  }

  deleteCopy(digest: string): void {
    this.#uncommitted.set(`copy/${digest}`, undefined).set(`stamps/${digest}`, undefined)
  }

  /** Each entry's ctime when its bytes were last known to be right, or 0. */
  stamps(digest: string, entries: number): Float64Array {
    const stamps = new Float64Array(entries)
    new Uint8Array(stamps.buffer).set(this.#get(`stamps/${digest}`) ?? [])
    return stamps
  }

  putStamps(digest: string, stamps: Float64Array): void {
    this.#uncommitted.set(`stamps/${digest}`, new Uint8Array(stamps.buffer))
  }

  /** The id of the directory that the index describes. */
  get storeId(): string | undefined {
    return this.#text('id')?.trim()
  }

  get commits(): number {
    return (this.#commitCount ??= Number(this.#text('commits') ?? 0))
  }

  /** Whether that is, or once was, its directory. */
  hasDescribed(id: string): boolean {
    return id === this.storeId || this.#get(`former-id/${id}`) !== undefined
  }

  tieTo({ id, commits }: Mark): void {
    if (this.storeId && this.storeId !== id) this.#uncommitted.set(`former-id/${this.storeId}`, Uint8Array.of(1))
    this.#uncommitted.set('id', Buffer.from(`${id}\n`))
    this.#commitCount = Math.max(this.commits, commits)
  }

  async *pieceIds(): AsyncIterable<string> {
    await this.commit()
    for await (const key of this.#db.keys(keysUnder('piece'))) yield key.slice('piece/'.length)
  }

  piece(id: string): PieceRecord | undefined {
    if (!this.#pieces.has(id)) {
      const bytes = this.#get(`piece/${id}`)
      if (bytes) this.#pieces.set(id, PieceRecord.decode(bytes))
    }
    return this.#pieces.get(id)
  }

  /** A piece that repeats within one broadcast keeps only its first place there. */
  addPlace(id: string, hashes: Uint8Array, place: Place): void {
    const places = this.piece(id)?.places ?? []
    if (places.some(({ digest }) => digest === place.digest)) return
    this.#putPiece(id, { hashes: new Uint8Array(hashes), places: [...places, place] })
  }

  removePlace(id: string, digest: string): void {
    const record = this.piece(id)
    if (record) this.#putPiece(id, { ...record, places: record.places.filter((place) => place.digest !== digest) })
  }

  /** Lets a long run of changes commit as it goes, so that memory stays bounded. */
  async commitIfLarge(): Promise<void> {
    if (this.#uncommitted.size >= 1024) await this.commit()
  }

  commit(): Promise<void> {
    return this.#turns.add(async () => {
      const commits = (this.#commitCount = this.commits + 1)
      this.#uncommitted.set('commits', Buffer.from(String(commits)))
      const changes = [...this.#uncommitted]
      const batch = changes.map(([key, value]) =>
        value ? { type: 'put' as const, key, value } : { type: 'del' as const, key },
      )
      await this.#db.batch(batch, { sync: true } as object)
      for (const [key, value] of changes) if (this.#uncommitted.get(key) === value) this.#uncommitted.delete(key)
      this.onCommit?.(commits)
    })
  }

  #putPiece(id: string, record: PieceRecord): void {
    const kept = record.places.length > 0
    this.#pieces.set(id, kept ? record : undefined)
    this.#uncommitted.set(`piece/${id}`, kept ? PieceRecord.encode(record) : undefined)
  }

  #text(key: string): string | undefined {
    const bytes = this.#get(key)
    return bytes && asBuffer(bytes).toString()
  }

  #get(key: string): Uint8Array | undefined {
    return this.#uncommitted.has(key) ? this.#uncommitted.get(key) : this.#db.getSync(key)
  }
}
