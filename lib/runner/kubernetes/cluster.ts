/** The Kubernetes API, called with the service account of the pod that this process is in. */
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { isIPv6 } from "node:net";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { secondMs } from "../../model/duration.js";
import { messageOf } from "../../model/fields.js";
import { unless } from "../../system/os-error.js";

export interface Cluster {
  /** The namespace of this process's own pod. */
  readonly namespace: string;
  /** Throws a `ClusterError` unless the call succeeds. */
  call(method: "GET" | "POST" | "DELETE", path: string, body?: object): Promise<ClusterReply>;
}

export interface ClusterReply {
  readonly body: unknown;
  readonly warnings: readonly string[];
}

/** With no answer at all, `status` is 0. */
export class ClusterError extends Error {
  override readonly name = "ClusterError";

  constructor(
    readonly status: number,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** The API group of each resource that a launcher uses, and the verbs that its Role must have. */
export const resources = {
  jobs: { group: "batch", verbs: ["create", "get", "list", "delete"] },
  secrets: { group: "", verbs: ["create"] },
  pods: { group: "", verbs: ["list"] },
  events: { group: "", verbs: ["list"] },
} as const;

export function pathOf(resource: keyof typeof resources, namespace: string): string {
  const { group } = resources[resource];
  return `${group ? `/apis/${group}` : "/api"}/v1/namespaces/${namespace}/${resource}`;
}

/** Returns undefined if the cluster answers with `status`. */
export async function unlessStatus<T>(status: number, call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof ClusterError && error.status === status) return undefined;
    throw error;
  }
}

const accountDirectory = "/var/run/secrets/kubernetes.io/serviceaccount";
const timeoutMs = 20 * secondMs;
const Status = z.object({ message: z.string() });

/** Returns undefined outside a pod, and in one that has no service account token. */
export function findCluster(): Cluster | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = "443" } = process.env;
  const read = (name: string): string => readFileSync(`${accountDirectory}/${name}`, "utf8").trim();
  const namespace = host && unless(["ENOENT"], () => read("namespace"));
  if (!host || !namespace) return undefined;
  const origin = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;

  async function exchange(
    method: string,
    path: string,
    body?: object,
  ): Promise<[IncomingMessage, string]> {
    // The kubelet replaces the token before it expires, so it is read for each call.
    const headers = {
      authorization: `Bearer ${read("token")}`,
      "content-type": "application/json",
    };
    const signal = AbortSignal.timeout(timeoutMs);
    const sent = request(origin + path, { method, headers, ca: read("ca.crt"), signal });
    // An error after the headers reaches the reader of the body too.
    sent.on("error", () => undefined);
    const [response] = await once(sent.end(body && JSON.stringify(body)), "response");
    return [response, await text(response)];
  }

  return {
    namespace,
    async call(method, path, body) {
      const [response, reply] = await exchange(method, path, body).catch((cause: unknown) => {
        throw new ClusterError(0, `Cannot reach ${origin}: ${messageOf(cause)}`, { cause });
      });
      const { statusCode = 0, headers, headersDistinct } = response;
      const json = headers["content-type"]?.includes("json") ? JSON.parse(reply) : undefined;
      if (statusCode < 300) return { body: json, warnings: headersDistinct.warning ?? [] };
      const message = Status.safeParse(json).data?.message ?? `${origin} answered ${statusCode}.`;
      throw new ClusterError(statusCode, message);
    },
  };
}
