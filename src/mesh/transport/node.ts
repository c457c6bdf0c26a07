import '../polyfills.ts'
import { yamux } from '@chainsafe/libp2p-yamux'
import { identify } from '@libp2p/identify'
import type { Libp2p, Listener, PeerStore, PrivateKey, Startable } from '@libp2p/interface'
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
/** The kernel accepts a connection even for a busy node, so an address that takes longer leads nowhere. */
const CONNECT_MS = 4000
/** Generous: when a fleet starts, a handshake that is given up on costs the bootstrap node a second one. */
export const HANDSHAKE_MS = 20_000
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
  const dialOpts = { ...socketOptions, timeout: CONNECT_MS }
  const node = await createLibp2p({
    start: false,
    privateKey: options.privateKey,
    datastore,
    addresses: { announceFilter: () => addresses.announced.map((address) => multiaddr(address)) },
    transports: [tcp({ dialOpts, listenOpts: socketOptions, backlog: MAX_CONNECTIONS })],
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
      addressDialTimeout: HANDSHAKE_MS,
      inboundUpgradeTimeout: HANDSHAKE_MS,
      inboundStreamProtocolNegotiationTimeout: HANDSHAKE_MS,
      outboundStreamProtocolNegotiationTimeout: HANDSHAKE_MS,
      dialTimeout: 2 * HANDSHAKE_MS,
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
        // Each lookup takes a stream, and one that is refused counts as a node with no records.
        maxInboundStreams: MAX_STREAMS,
        maxOutboundStreams: MAX_STREAMS,
        // The table holds the connected members, which are few: it need neither turn one away nor look for more.
        prefixLength: 32,
        initialQuerySelfInterval: NEVER_MS,
        networkDialTimeout: { minTimeout: 3000, maxTimeout: 3000 },
        reprovide: { validity: options.recordLifetimeMs, interval: Math.min(options.recordLifetimeMs / 4, NEVER_MS) },
      }),
      // Closing a listener starts a timer that libp2p never clears, and that would keep the process alive.
      timers: ({ addressManager }: { addressManager: unknown }) => ({
        start() {},
        stop() {},
        afterStop: () => (addressManager as { _updatePeerStoreAddresses: Startable })._updatePeerStoreAddresses.stop(),
      }),
      listeners: (components: { transportManager: { getListeners(): Listener[] } }) => () =>
        components.transportManager.getListeners(),
    },
  })
  node.addEventListener('connection:open', ({ detail }) => gatherWrites(socketOf(detail)))
  storeOnlyAddresses(node.peerStore)
  return node
}

/**
 * libp2p also notes each peer's protocols, tags and last dial. Nothing here reads those, and each note is a read and a write
 * of the disk that a new connection or stream waits for.
 */
function storeOnlyAddresses(peerStore: PeerStore): void {
  const merge = peerStore.merge.bind(peerStore)
  const skip = Promise.resolve() as Promise<never>
  peerStore.merge = (id, data, options) => (data.multiaddrs && !data.metadata ? merge(id, data, options) : skip)
}
