/** Enough of the Kubernetes API for a launcher. It starts no pod: a test sets their statuses. */
import { randomUUID } from "node:crypto";
import { type Cluster, ClusterError } from "../../../lib/runner/kubernetes/cluster.js";

// biome-ignore lint/suspicious/noExplicitAny: these are a cluster's objects, of any kind.
type Item = any;

export function createFakeCluster() {
  const items: Record<"jobs" | "secrets" | "pods" | "events", Item[]> = {
    jobs: [],
    secrets: [],
    pods: [],
    events: [],
  };
  /** By method and resource, as in `POST jobs`. */
  const refusals = new Map<string, string>();

  const call: Cluster["call"] = async (method, path, body: Item) => {
    const { pathname, searchParams } = new URL(path, "http://cluster.invalid");
    const [, resource = "", name] = pathname.split("/namespaces/")[1]!.split("/");
    const refusal = refusals.get(`${method} ${resource}`);
    if (refusal) throw new ClusterError(403, refusal);
    const all = items[resource as keyof typeof items];
    const found = all.find(({ metadata }) => metadata?.name === (name ?? body?.metadata.name));
    const reply = (value: unknown) => ({ body: value, warnings: [] });

    if (method === "POST") {
      if (found) throw new ClusterError(409, "It already exists.");
      all.push({ ...body, metadata: { ...body.metadata, uid: randomUUID() }, status: {} });
      return reply(all.at(-1));
    }
    if (name === undefined) {
      const [label, value] = searchParams.get("labelSelector")?.split("=") ?? [];
      return reply({
        items: all.filter(({ metadata }) => !label || metadata.labels[label] === value),
      });
    }
    if (!found) throw new ClusterError(404, "It was not found.");
    if (method === "DELETE") {
      all.splice(all.indexOf(found), 1);
      if (searchParams.has("propagationPolicy")) {
        const isOwned = (item: Item) => item.metadata.ownerReferences[0].uid === found.metadata.uid;
        for (const kind of ["secrets", "pods"] as const)
          items[kind] = items[kind].filter((item) => !isOwned(item));
      }
    }
    return reply(found);
  };

  function setPod({ metadata, spec }: Item, status: object, more = {}) {
    const own = {
      name: `${metadata.name}-abcde`,
      uid: "pod",
      ownerReferences: [metadata],
      ...more,
    };
    items.pods = [{ metadata: { ...spec.template.metadata, ...own }, status }];
  }
  return { namespace: "agents", call, items, refusals, setPod };
}
