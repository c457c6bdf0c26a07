import '../polyfills.ts'
import { yamux } from '@chainsafe/libp2p-yamux'
import { identify } from '@libp2p/identify'
import type { Libp2p, Listener, PrivateKey } from '@libp2p/interface'
import { kadDHT, passthroughMapper, type KadDHT } from '@libp2p/kad-dht'
import { ping } from '@libp2p/ping'
import { tcp } from '@libp2p/tcp'
import { multiaddr } from '@multiformats/multiaddr'
import type { Datastore } from 'interface-datastore'
import { createLibp2p } from 'libp2p'
import { MIB } from '../../content/limits.ts'
import { clusterNoise } from './handshake.ts'
import { gatherWrites, socketOf } from './socket.ts'

/** Kademlia's k: how many nodes keep each provider record. */
export const RECORD_COPIES = 5
/** Yamux does not negotiate the first window, so this is a constant of the protocol. */
const STREAM_WINDOW = 16 * MIB
/** A burst may go this high. Idle connections are trimmed to far fewer. */
const MAX_CONNECTIONS = 512
export const MAX_STREAMS = 1000
/** The longest delay that a timer takes. */
export const NEVER_MS = 2 ** 31 - 1

export type Node = Libp2p<{ dht: KadDHT; listeners: () => Listener[] }>

interface NodeOptions {
  privateKey: PrivateKey
  secret: Uint8Array
  instance: string
  temporary: boolean
  recordLifetimeMs: number
}

/** A libp2p node that has not started, with its defaults changed from the open internet's to a private cluster's. */
export async function createLibp2pNode(
  { datastore, addresses }: { datastore: Datastore; addresses: { announced: string[] } },
  options: NodeOptions,
): Promise<Node> {
  const socketOptions = { noDelay: true, highWaterMark: MIB }
  const node = await createLibp2p({
    start: false,
    privateKey: options.privateKey,
    datastore,
    addresses: { announceFilter: () => addresses.announced.map((address) => multiaddr(address)) },
    transports: [tcp({ dialOpts: socketOptions, listenOpts: socketOptions, backlog: MAX_CONNECTIONS })],
    connectionEncrypters: [clusterNoise(options.secret, options.instance)],
    streamMuxers: [
      yamux({
        enableKeepAlive: false,
        maxEarlyStreams: MAX_STREAMS,
        streamOptions: {
          initialStreamWindowSize: STREAM_WINDOW,
          maxStreamWindowSize: STREAM_WINDOW,
          maxReadBufferLength: 2 * STREAM_WINDOW,
        },
      }),
    ],
    // It drops a busy connection for one slow ping. Sessions have their own rule.
    connectionMonitor: { enabled: false },
    connectionManager: {
      // A fleet starts at once, and may share one IP address.
      maxConnections: MAX_CONNECTIONS,
      maxIncomingPendingConnections: MAX_CONNECTIONS,
      inboundConnectionThreshold: MAX_CONNECTIONS,
      // Addresses come best first already.
      addressSorter: () => 0,
      addressDialTimeout: 5000,
      dialTimeout: 20_000,
    },
    // Kademlia cannot answer for a record whose provider's addresses have expired.
    peerStore: { maxAddressAge: Infinity },
    services: {
      // Kademlia insists on these two. The hello does their work in one round trip.
      identify: identify({ runOnConnectionOpen: false }),
      ping: ping(),
      dht: kadDHT({
        protocol: '/bcastd/kad/1',
        clientMode: options.temporary,
        peerInfoMapper: passthroughMapper,
        allowQueryWithZeroPeers: true,
        kBucketSize: RECORD_COPIES,
        alpha: RECORD_COPIES,
        disjointPaths: 1,
        // The table holds the connected members, which are few: it need neither turn one away nor look for more.
        prefixLength: 32,
        initialQuerySelfInterval: NEVER_MS,
        networkDialTimeout: { minTimeout: 3000, maxTimeout: 3000 },
        reprovide: { validity: options.recordLifetimeMs, interval: Math.min(options.recordLifetimeMs / 4, NEVER_MS) },
      }),
      listeners: (components: { transportManager: { getListeners(): Listener[] } }) => () =>
        components.transportManager.getListeners(),
    },
  })
  node.addEventListener('connection:open', ({ detail }) => gatherWrites(socketOf(detail)))
  return node
}
