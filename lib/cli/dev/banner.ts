import type { Config } from "../../model/config.js";
import { environmentKinds } from "../../model/environment-kinds.js";
import { findConfigFile } from "../config/find.js";
import { details } from "../layout.js";
import { print } from "../output.js";
import { bold, cyan, dim, green } from "../text.js";
import { findDefaultDataDirectory } from "./data-directory.js";
import type { Instance } from "./instance.js";

export interface Banner {
  readonly instance: Instance;
  readonly file: string | undefined;
  readonly config: Config | undefined;
  readonly dataDirectory: string;
  readonly options: { readonly runner: boolean; readonly awsEndpoint?: string };
}

/** The token goes in the fragment, which a browser never sends. */
export function dashboardLink({ url, token }: Instance): string {
  return `${url}/#token=${token}`;
}

export function printBanner({ instance, file, config, dataDirectory, options }: Banner): void {
  const isFound = findDefaultDataDirectory(findConfigFile(process.cwd())) === dataDirectory;
  const data = isFound ? "" : ` --data ${dataDirectory}`;
  const unserved = Object.entries(config?.environments ?? {})
    .filter(([, { kind }]) => !options.runner || environmentKinds[kind].runner === "deployed")
    .map(([name]) => name);
  print(green("●"), " ", bold("Wakelock is running"), " at ", instance.url, "\n");
  print(
    details([
      ["  Config", file],
      ["  Data", dataDirectory],
      ["  Store", options.awsEndpoint && `DynamoDB and SQS at ${options.awsEndpoint}`],
      ["  Agents", Object.keys(config?.agents ?? {}).join(", ")],
      ["  No runner", unserved.join(", ")],
      ["  Dashboard", cyan(dashboardLink(instance))],
    ]),
  );
  print("\n", dim("  In another terminal: "), `wakelock issue create "…" --wait${data}`, "\n");
}
