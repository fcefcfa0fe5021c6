/** Puts the manifests that ship into the cluster of `cluster/with-cluster.sh`, as a user would. */
import { execFile } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { Client } from "../../lib/client/client.js";
import { until } from "../support/until.js";

const { CLUSTER_DIR = "", KUBECTL = "", NODE_ADDRESS = "" } = process.env;
if (!CLUSTER_DIR) throw new Error("Run this through test/kubernetes/cluster/with-cluster.sh.");

export const manifest = (name: string) =>
  fileURLToPath(new URL(`../../deploy/kubernetes/${name}.yaml`, import.meta.url));
export const image = /image: (.+)/.exec(readFileSync(manifest("launcher"), "utf8"))![1]!;
export const podUser = 1000;
/** The files of the claim `wakelock-work`. */
export const volume = join(CLUSTER_DIR, "wakelock-work");

export const pidOf = (program: string) =>
  Number(readFileSync(join(CLUSTER_DIR, `${program}.pid`), "utf8"));

/** The last argument may be `{ input }`, for standard input. */
export async function kubectl(...args: (string | { input: string })[]) {
  const last = args.at(-1);
  const words = args.filter((arg) => typeof arg === "string");
  const running = promisify(execFile)(KUBECTL, words, { maxBuffer: 2 ** 26 });
  running.child.stdin!.end(typeof last === "object" ? last.input : "");
  return (await running).stdout.trim();
}

export const get = async (...args: string[]) =>
  JSON.parse(await kubectl("get", ...args, "--output", "json"));

export const apply = (...items: object[]) =>
  kubectl("apply", "--filename", "-", {
    input: JSON.stringify({ apiVersion: "v1", kind: "List", items }),
  });

/** The cluster has no storage class, so each claim gets a folder of the node. */
export function volumeFor(claim: string, path = emptied(join(CLUSTER_DIR, claim))) {
  const spec = {
    capacity: { storage: "50Gi" },
    accessModes: ["ReadWriteOnce", "ReadWriteMany"],
    hostPath: { path },
    claimRef: { namespace: "wakelock", name: claim },
  };
  return { apiVersion: "v1", kind: "PersistentVolume", metadata: { name: claim }, spec };
}

function emptied(path: string) {
  mkdirSync(path, { recursive: true });
  for (const name of readdirSync(path)) rmSync(join(path, name), { recursive: true });
  chownSync(path, podUser, podUser);
  return path;
}

/** A `pod` whose template mounts `control`, a folder under TMPDIR, at the same path. */
export function podWith(control: string) {
  chownSync(control, podUser, podUser);
  const mount = { name: "control", mountPath: control, subPath: relative(tmpdir(), control) };
  const spec = {
    containers: [{ name: "run", volumeMounts: [mount] }],
    volumes: [{ name: "control", persistentVolumeClaim: { claimName: "control" } }],
  };
  return { image, volumeClaim: "wakelock-work", template: { spec } };
}

/** Serves a loopback API on the pods' network. It does not answer the addresses in `cutOff`. */
async function expose(url: string) {
  const cutOff = new Set<string>();
  const server = createServer((incoming, outgoing) => {
    if (cutOff.has(incoming.socket.remoteAddress!)) return;
    const headers = { ...incoming.headers, host: new URL(url).host };
    const sent = request(url + incoming.url, { method: incoming.method, headers }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode!, reply.headers)),
    );
    incoming.pipe(sent).on("error", () => outgoing.destroy());
    outgoing.on("close", () => sent.destroy());
  });
  await once(server.listen(0, NODE_ADDRESS), "listening");
  return {
    server,
    cutOff,
    url: `http://${NODE_ADDRESS}:${(server.address() as AddressInfo).port}`,
  };
}

/** Resolves once the launcher of the environment `cluster` is online, with empty volumes. */
export async function deployLauncher({ url, client }: { url: string; client: Client }, env = {}) {
  const api = await expose(url);
  const request = { name: "launcher", role: "runner", environment: "cluster" } as const;
  const { token } = await client.createToken(request);
  const control = { accessModes: ["ReadWriteMany"], resources: { requests: { storage: "1Gi" } } };
  await apply(
    { apiVersion: "v1", kind: "Namespace", metadata: { name: "wakelock" } },
    volumeFor("wakelock-work"),
    volumeFor("wakelock-launcher"),
    volumeFor("control", tmpdir()),
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name: "control" },
      spec: control,
    },
    {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "wakelock-launcher" },
      stringData: { WAKELOCK_URL: api.url, WAKELOCK_TOKEN: token, ...env },
    },
  );
  await kubectl("apply", "--filename", manifest("launcher"));
  const isOnline = async () =>
    (await client.getStatus()).environments.find(({ id }) => id === "cluster")?.runners.length;
  await until("the launcher to be online", isOnline, { timeoutMs: 180_000, everyMs: 250 });

  return {
    cutOff: api.cutOff,
    /** Runs `wakelock` in the launcher's pod. */
    cli: (...args: (string | { input: string })[]) =>
      kubectl("exec", "--stdin", "deployment/wakelock-launcher", "--", "wakelock", ...args),
    async close() {
      await kubectl("delete", "deployments,jobs", "--all", "--cascade=foreground");
      await kubectl("delete", "secret", "wakelock-launcher");
      api.server.close().closeAllConnections();
    },
  };
}
