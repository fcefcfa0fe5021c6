import { Hono } from "hono";
import { diffEndpoint, type Endpoint, endpoints, logEndpoint } from "../model/endpoints.js";
import { isUuid, whyNotPathId } from "../model/fields.js";
import { endpointHeader } from "../model/headers.js";
import { runnerEndpoints } from "../model/runner-endpoints.js";
import type { Plane } from "../plane/ports/plane.js";
import { RequestError } from "../plane/replies/request-error.js";
import { requireOwnWork } from "../plane/runners/pod-leases.js";
import { requireOwnTakeover } from "../plane/runners/takeover-leases.js";
import { prefetchCurrent } from "../plane/store/installation.js";
import { kinds } from "../plane/store/kinds.js";
import { withSharedReads } from "../plane/store/reader.js";
import { Transaction } from "../plane/store/transaction.js";
import { dashboardFiles } from "./dashboard-files.js";
import { errorResponse } from "./errors.js";
import { authenticateRequest, readInput } from "./input.js";
import type { LongPoll } from "./long-poll.js";
import { loopbackOnly } from "./loopback.js";
import { openApiDocument } from "./openapi.js";
import type { RouteCall, Routes } from "./route.js";
import { archiveRoutes } from "./routes/archive.js";
import { changeRoutes, diffRoute } from "./routes/changes.js";
import { issueRoutes } from "./routes/issues.js";
import { operationRoutes } from "./routes/operations.js";
import { runnerRoutes } from "./routes/runner.js";
import { logRoute, runRoutes } from "./routes/runs.js";
import { takeoverRoutes } from "./routes/takeovers.js";

export interface ApiOptions {
  readonly longPoll?: LongPoll;
  /** The built dashboard, to serve at `/`. */
  readonly dashboardDirectory?: string;
  /** Refuse a `Host` or `Origin` that is not this machine's. */
  readonly loopbackOnly?: boolean;
}

const allEndpoints = {
  ...endpoints,
  readLog: logEndpoint,
  readDiff: diffEndpoint,
  ...runnerEndpoints,
};

const { startRun, appendLog, reportProgress, finishRun } = runnerEndpoints;
/** The frequent endpoints whose path names a run. That run is read along with the token. */
const runCalls = new Set<Endpoint>([startRun, appendLog, reportProgress, finishRun, logEndpoint]);

/** Creates the HTTP API, which is the same on Lambda and in `wakelock dev`. */
export function createApi(plane: Plane, options: ApiOptions = {}): Hono {
  const app = new Hono();
  if (options.loopbackOnly) app.use(loopbackOnly);

  const routes: Routes<typeof endpoints & typeof runnerEndpoints> & {
    readLog: typeof logRoute;
    readDiff: typeof diffRoute;
  } = {
    ...issueRoutes,
    ...runRoutes,
    ...operationRoutes,
    ...runnerRoutes(options.longPoll),
    ...changeRoutes,
    ...archiveRoutes,
    ...takeoverRoutes,
    readLog: logRoute,
    readDiff: diffRoute,
  };
  for (const [name, endpoint] of Object.entries(allEndpoints)) {
    mount(app, plane, endpoint, routes[name as keyof typeof allEndpoints]);
  }
  app.get("/v1/openapi.json", (context) => context.json(openApiDocument(allEndpoints)));
  if (options.dashboardDirectory) app.get("/:file?", dashboardFiles(options.dashboardDirectory));

  app.notFound((context) => {
    const message = `There is no ${context.req.method} ${context.req.path}. See /v1/openapi.json.`;
    return errorResponse(plane, context, new RequestError("not_found", "route_not_found", message));
  });
  app.onError((error, context) => errorResponse(plane, context, error));
  return app;
}

/** `Routes` ties each route's input to its endpoint's schema, which this loop cannot show. */
function mount(
  app: Hono,
  sharedPlane: Plane,
  endpoint: Endpoint,
  route: (call: RouteCall<never>) => Promise<unknown>,
): void {
  app.on(endpoint.method, endpoint.path.replace(/\{\w+\}/, ":id"), async (context) => {
    context.header(endpointHeader, "1");
    const id = context.req.param("id") ?? "";
    const plane = withSharedReads(sharedPlane);
    // The installation and the run are read in the same request as the caller's token.
    const tx = new Transaction(plane);
    prefetchCurrent(tx);
    if (runCalls.has(endpoint) && isUuid(id)) tx.prefetch(kinds.run, id);
    const caller = await authenticateRequest(plane, context, endpoint);
    const problem = whyNotPathId(id);
    if (problem) throw new RequestError("invalid", "invalid_request", problem);
    const input = (await readInput(context, endpoint)) as never;
    if (caller.pod) requireOwnWork(caller.pod, id, input);
    if (caller.takeover) requireOwnTakeover(caller.takeover, id, input);
    const { url, signal } = context.req.raw;
    const reply = await route({ plane, tx, caller, id, input, url, signal });

    const response =
      reply instanceof Response ? reply : context.json(reply, endpoint.status ?? 200);
    response.headers.set("cache-control", "no-store");
    response.headers.set("x-content-type-options", "nosniff");
    return response;
  });
}
