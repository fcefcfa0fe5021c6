import { collect } from "../../client/client.js";
import { Role, type TokenView } from "../../model/operations.js";
import { age, shortId } from "../../model/phrases.js";
import type { ApiFlags } from "../command.js";
import { connect } from "../connect.js";
import { CliError } from "../errors.js";
import { choose } from "../input.js";
import type { Column } from "../layout.js";
import { printList } from "../listing.js";
import { note, printResult } from "../output.js";
import { bold, dim } from "../text.js";

const columns: readonly Column<TokenView>[] = [
  { header: "ID", cell: (token) => bold(shortId(token.id)) },
  { header: "NAME", cell: (token) => token.name, shrinkTo: 16 },
  { header: "ROLE", cell: (token) => token.role },
  { header: "ENVIRONMENT", cell: (token) => token.environment },
  { header: "AGE", cell: (token) => dim(age(token.createdAt)), alignRight: true },
];

export interface TokenOptions extends ApiFlags {
  readonly role?: string;
  readonly environment?: string;
}

export async function createToken(name: string, options: TokenOptions): Promise<void> {
  const { environment } = options;
  const role = choose("--role", options.role, Role.options) ?? (environment ? "runner" : undefined);
  if (!role) {
    const hint = `Choose from: ${Role.options.join(", ")}`;
    throw new CliError("Say what the token may do, with --role.", { hint });
  }
  const client = await connect(options);
  const created = await client.createToken({ name, role, environment });
  note("Created the ", role, " token ", bold(created.name), ". It is shown only this once.");
  printResult(options, created, ({ token }) => token);
}

export async function listTokens(options: ApiFlags): Promise<void> {
  const client = await connect(options);
  printList(options, await collect((query) => client.listTokens(query)), columns, "No tokens.");
}

export async function revokeToken(given: string, options: ApiFlags): Promise<void> {
  const client = await connect(options);
  const { items } = await collect((query) => client.listTokens(query));
  const matches = items.filter(
    ({ id, name }) => name === given || [id, shortId(id)].includes(given.toLowerCase()),
  );
  const [match] = matches;
  if (!match) {
    // The error does not quote the argument, which may be a token pasted by mistake.
    const hint = "`wakelock token list` has them.";
    throw new CliError("No token has that id or name.", { exit: "notFound", hint });
  }
  if (matches.length > 1) {
    const hint = `Give one of the ids: ${matches.map(({ id }) => shortId(id)).join(", ")}`;
    throw new CliError(`${matches.length} tokens are called ${given}.`, { hint });
  }
  const revoked = await client.revokeToken(match.id);
  printResult(options, revoked, ({ role, name }) => [
    `Revoked the ${role} token `,
    bold(name),
    ".",
  ]);
}
