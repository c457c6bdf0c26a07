import type { Logger } from 'pino'
import type { Database } from '../base/database.ts'
import { Threads } from '../blocks/threads.ts'
import { Catalog } from '../catalog/catalog.ts'
import { Mesh } from '../mesh/mesh.ts'
import { controlSocket } from '../settings/paths.ts'
import type { Settings } from '../settings/settings.ts'
import { Store } from '../store/store.ts'
import { Transfers } from '../transfer/transfers.ts'
import { Calls } from './calls.ts'
import { OtherCopies } from './lifecycle/other-copies.ts'
import { isListening } from './listen.ts'
import { PatchMaker } from './patches/maker.ts'
import { PatchOffers } from './patches/offers.ts'
import type { Shutdown } from './shutdown.ts'

/** What a node is made of. The services are built on these. */
export interface Parts {
  settings: Settings
  temporary: boolean
  log: Logger
  shutdown: Shutdown
  db: Database
  mesh: Mesh
  calls: Calls
  catalog: Catalog
  otherCopies: OtherCopies
  store: Store
  patchMaker: PatchMaker
  patchOffers: PatchOffers
  transfers: Transfers
}

/** Opens them all, but does not go on the network: the services have handlers to register first. */
export async function openParts(
  { db, log, shutdown }: Pick<Parts, 'db' | 'log' | 'shutdown'>,
  { settings, secret, temporary }: Pick<Parts, 'settings' | 'temporary'> & { secret: Uint8Array },
): Promise<Parts> {
  const { home, bootstrap, listen, announce, zone, labels, dht } = settings
  const mesh = await Mesh.create(
    { log },
    { home, secret, bootstrap, listen, announce, zone, labels, temporary, ...dht },
  )
  shutdown.defer('mesh', () => mesh.stop())
  const calls = new Calls(mesh)

  const catalog = await Catalog.open({ db, network: mesh, log })
  shutdown.defer('catalog', () => catalog.stop())

  const { threads: count, store: storeSettings, limit } = settings
  const threads = new Threads({ threads: count, cacheSize: storeSettings.cacheSize, uploadLimit: limit.upload })
  const otherCopies = new OtherCopies({ mesh, calls, catalog })
  const store = await Store.open(
    {
      db,
      threads,
      log,
      heldElsewhere: (digest) => otherCopies.allowEviction(digest, shutdown.signal),
      signedNames: (digest) => catalog.signedNames(digest),
      async restoreNames(signed, { isIndexOlder }) {
        if (isIndexOlder) catalog.distrustCount()
        await catalog.restore(signed)
      },
    },
    {
      ...settings.store,
      owner: mesh.id,
      home,
      isRunningIn: (other) => isListening(controlSocket(other)),
      groupId: settings.socket.groupId,
    },
  )
  shutdown.defer('store', () => store.close())
  shutdown.defer('movers', () => threads.stop())
  if (!temporary) otherCopies.answerFrom(store)

  const patchMaker = new PatchMaker({ log, shutdown, store })
  shutdown.defer('patches', () => patchMaker.settled())
  const patchOffers = new PatchOffers({ shutdown, mesh, calls, store, maker: patchMaker })

  const findPatch = patchOffers.find.bind(patchOffers)
  const namesLike = catalog.namesLike.bind(catalog)
  const transfers = new Transfers(
    { mesh, store, threads, log, namesLike, findPatch, named: (digest) => catalog.named(digest) },
    settings,
  )
  shutdown.defer('transfers', () => transfers.stop())

  return {
    settings,
    temporary,
    log,
    shutdown,
    db,
    mesh,
    calls,
    catalog,
    otherCopies,
    store,
    patchMaker,
    patchOffers,
    transfers,
  }
}
