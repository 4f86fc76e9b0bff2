# One worker and its sidecar on one machine. See docs/operations/deployment.md.
services:
  ebbstore:
    build: ..
    command:
      - serve
      - --data=/var/lib/ebbstore
      - --listen=unix:/run/ebbstore/ebbstore.sock
      - --shared-group
      - --checkpoints=file:/var/lib/ebbstore-checkpoints
    environment:
      # Set this to true after the first start. A server with a new disk then refuses an empty
      # checkpoint volume, instead of starting its stores empty.
      EBBSTORE_REQUIRE_REPOSITORY: ${EBBSTORE_REQUIRE_REPOSITORY:-false}
    volumes:
      - data:/var/lib/ebbstore
      - checkpoints:/var/lib/ebbstore-checkpoints
      - socket:/run/ebbstore
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    # Up to 10 s to drain, and 60 s for the last checkpoints.
    stop_grace_period: 80s

  worker:
    # Your own image. Without `--profile worker`, only the server starts.
    image: ${WORKER_IMAGE:-registry.example/orders-worker:1.0.0}
    profiles: [worker]
    environment:
      # The clients' samples read the first, and the `ebbstore` command reads the second.
      EBBSTORE_ADDRESS: unix:/run/ebbstore/ebbstore.sock
      EBBSTORE_SERVER: unix:/run/ebbstore/ebbstore.sock
    # The server's group, which may use the socket.
    group_add: ["1000"]
    volumes:
      - socket:/run/ebbstore
    depends_on:
      ebbstore:
        condition: service_healthy
    restart: unless-stopped
    # A releaseTimeout of 45 s, and 5 s to leave the group.
    stop_grace_period: 50s

volumes:
  data:
  checkpoints:
  socket:
