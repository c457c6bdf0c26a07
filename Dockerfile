FROM node:24-slim AS build
WORKDIR /opt/bcastd
# Dependencies first, so that a change to the source does not install them again.
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY scripts/build.js scripts/
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
WORKDIR /opt/bcastd
COPY --from=build /opt/bcastd/package.json ./
COPY --from=build /opt/bcastd/node_modules node_modules
COPY --from=build /opt/bcastd/dist dist
COPY --chmod=755 bin bin
RUN ln -s /opt/bcastd/bin/bcastd.cjs /usr/local/bin/bcastd \
  && groupadd --gid 4770 bcastd \
  && useradd --uid 4770 --gid 4770 --home-dir /var/lib/bcastd --no-create-home bcastd \
  && install -d -o bcastd -g bcastd -m 0750 /var/lib/bcastd

# By number, so that Kubernetes can tell that it is not root.
USER 4770:4770
WORKDIR /var/lib/bcastd
ENV BCASTD_HOME=/var/lib/bcastd/home
VOLUME /var/lib/bcastd
EXPOSE 4770
HEALTHCHECK --interval=10s --start-period=10s CMD ["bcastd", "status"]
ENTRYPOINT ["bcastd"]
CMD ["start"]
