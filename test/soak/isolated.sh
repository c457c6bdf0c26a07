#!/bin/sh
# Runs the soak in namespaces of its own, so that its networks, mounts and daemons all end with it, however it ends.
set -e
cd "$(dirname "$0")/../.."
exec unshare --map-root-user --net --mount-proc --pid --kill-child \
  sh -c 'mount -t tmpfs soak /run && exec node --import tsx test/soak/main.ts "$@"' sh "$@"
