# A runner with Node and git. Build it from the top of the repository:
#   docker build --file deploy/kubernetes/Dockerfile --tag wakelock-runner .
# Then add your agents' CLIs and your project's toolchain in an image of your own, FROM this one.
FROM node:24-bookworm-slim AS build
WORKDIR /opt/wakelock
COPY . .
RUN npm ci --ignore-scripts && npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/wakelock/package.json /opt/wakelock/
COPY --from=build /opt/wakelock/node_modules /opt/wakelock/node_modules
COPY --from=build /opt/wakelock/dist /opt/wakelock/dist
RUN ln -s /opt/wakelock/dist/lib/cli/main.js /usr/local/bin/wakelock \
  && install --directory --owner node --group node /data
USER 1000:1000
WORKDIR /data
# Agents leave orphans, and something must reap them.
ENTRYPOINT ["tini", "--", "wakelock"]
CMD ["runner", "--environment", "cluster", "--data", "/data"]
