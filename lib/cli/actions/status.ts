import { collect } from "../../client/client.js";
import { limits } from "../../model/limits.js";
import type { ApiFlags } from "../command.js";
import { connect } from "../connect.js";
import { warnOfUnreadable } from "../listing.js";
import { print, printJson } from "../output.js";
import { describeStatus } from "../views/status.js";

export async function showStatus(options: ApiFlags & { readonly all?: boolean }): Promise<void> {
  const client = await connect(options);
  if (options.json) return printJson(await client.getStatus());
  const [status, blocked] = await Promise.all([
    client.getStatus(),
    collect(
      (query) => client.listIssues({ ...query, status: "blocked" }),
      options.all ? Infinity : limits.pageSize,
    ),
  ]);
  print(describeStatus(status, blocked, options.all ?? false));
  warnOfUnreadable(status, blocked);
}
