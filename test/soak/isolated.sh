#!/bin/sh
# Runs the soak as root in namespaces of its own, so that its daemons all end with it, however it ends.
set -e
cd "$(dirname "$0")/../.."
exec unshare --map-root-user --mount-proc --pid --kill-child node --import tsx test/soak/main.ts "$@"
