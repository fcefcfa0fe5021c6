import { limits } from "../model/limits.js";
import { shortId, shortIdLength } from "../model/phrases.js";
import type { RunView } from "../model/run.js";
import { type Client, paginate } from "./client.js";

export const shortIdPattern = new RegExp(`^[0-9a-f]{${shortIdLength}}$`, "i");
export const maxRunsSearched = 10_000;

/** The API finds a run only by its whole id, so a short one is looked for among the newest. */
export async function searchRuns(
  client: Client,
  short: string,
): Promise<RunView | "none" | "too_many"> {
  let searched = 0;
  for await (const run of paginate((cursor) =>
    client.listRuns({ cursor, limit: limits.pageSize }),
  )) {
    if (shortId(run.id) === short.toLowerCase()) return run;
    if (++searched === maxRunsSearched) return "too_many";
  }
  return "none";
}
