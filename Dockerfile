# test/packaging/dockerfile.tools.test.ts runs these steps without a container engine.
FROM node:24-bookworm AS build
WORKDIR /build
COPY package.json package-lock.json ./
COPY clients/typescript/package.json clients/typescript/
RUN npm ci --ignore-scripts --no-audit --workspaces=false
COPY tsconfig.json tsconfig.build.json ./
COPY scripts/generate.ts scripts/
COPY proto proto
COPY src src
RUN npm run build:server
RUN npm prune --ignore-scripts --no-audit --workspaces=false --omit=dev
# lmdb's prebuilt binaries are not optimized. They are removed, so that nothing can fall back on them.
# Node's own headers save a download.
RUN rm -r node_modules/@lmdb \
  && npm_config_build_from_source=true JOBS=max \
    npm_config_nodedir="$(node -p "path.resolve(process.execPath, '../..')")" \
    npm rebuild lmdb \
  && rm -r node_modules/lmdb/build/Release/obj.target node_modules/lmdb/dependencies

FROM node:24-bookworm-slim
WORKDIR /opt/ebbstore
COPY package.json LICENSE ./
COPY proto/ebbstore proto/ebbstore
COPY --from=build /build/node_modules node_modules
COPY --from=build /build/dist dist
RUN ln -s /opt/ebbstore/dist/cli/main.js /usr/local/bin/ebbstore \
  && install -d -m 750 -o 1000 -g 1000 /var/lib/ebbstore /var/lib/ebbstore-checkpoints /run/ebbstore

# Only a socket, so nothing is reachable over the network until an address is added.
# Flushes and fsyncs share Node's thread pool, whose four threads would make them wait for one another.
# V8's own four would crowd out requests during each full collection, on a sidecar's few cores.
ENV NODE_ENV=production \
  NODE_OPTIONS=--v8-pool-size=1 \
  UV_THREADPOOL_SIZE=16 \
  EBBSTORE_DATA=/var/lib/ebbstore \
  EBBSTORE_LISTEN=unix:/run/ebbstore/ebbstore.sock \
  EBBSTORE_SERVER=unix:/run/ebbstore/ebbstore.sock
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
VOLUME /var/lib/ebbstore
HEALTHCHECK --interval=10s --timeout=15s --start-period=5m CMD ["ebbstore", "health"]
STOPSIGNAL SIGTERM
ENTRYPOINT ["ebbstore"]
CMD ["serve"]
