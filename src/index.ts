export type {
  Fetched,
  FollowStatus,
  Holder,
  HookResult,
  Info,
  Listed,
  NodeProgress,
  PeerSummary,
  Progress,
  Resolved,
  RolloutEvent,
  Status,
  TagMove,
  Unpersisted,
  Verified,
} from './api/types.ts'
export type { Cluster } from './client/cluster.ts'
export { connect } from './client/connect.ts'
export type * from './client/options.ts'
export type { Broadcast, BroadcastData, BytesOptions } from './client/values/broadcast.ts'
export { BcastdError, type ErrorCode } from './base/errors.ts'
export { createNode, type NodeOptions } from './embedded.ts'
