# Four nodes on one machine. From the repository's root:
#   export BCASTD_SECRET=$(openssl rand -hex 32)
#   docker compose -f configs/compose.yaml up --build --wait
name: bcastd

x-node: &node
  build: ..
  init: true
  restart: unless-stopped
  cap_drop: [ALL]

x-secret: &secret
  BCASTD_SECRET: ${BCASTD_SECRET:?set it to the output of "bcastd secret --new"}

services:
  seed:
    <<: *node
    environment:
      <<: *secret
      BCASTD_HTTP_LISTEN: 0.0.0.0:9470
    ports:
      - 127.0.0.1:9470:9470
    volumes:
      - seed:/var/lib/bcastd

  # Each replica gets a volume of its own from the image. Nodes must never share a home.
  worker:
    <<: *node
    environment:
      <<: *secret
      BCASTD_BOOTSTRAP: seed:4770
    deploy:
      replicas: 3

volumes:
  seed:
