import { join } from "node:path";
import * as z from "zod";
import { lookUp } from "../../model/fields.js";
import { errorFields, type Log } from "../../model/log.js";
import type { TokenRequest } from "../../model/operations.js";
import { RequestError } from "../../plane/replies/request-error.js";
import { authenticate, createToken } from "../../plane/requests/tokens.js";
import type { ControlPlane } from "./control-plane.js";
import { readState, writeState } from "./state-file.js";

const TokensByName = z.record(z.string(), z.string().regex(/^[!-~]+$/));

/**
 * Returns the instance's own token of this name. It survives a restart, so that dashboard logins
 * and external runners keep working, and is replaced only if the store rejects it.
 */
export type KeepToken = (request: TokenRequest) => Promise<string>;

export function tokensFile(dataDirectory: string): string {
  return join(dataDirectory, "tokens.json");
}

export function openKeptTokens(control: ControlPlane, dataDirectory: string, log: Log): KeepToken {
  const file = tokensFile(dataDirectory);
  const saved = readState(file, TokensByName);
  if (saved.kind === "damaged") {
    log.warn(`${file} is damaged, so new tokens replace it. Sign in to the dashboard again.`);
  }
  const tokens = saved.kind === "read" ? saved.state : {};

  return async (request) => {
    const kept = lookUp(tokens, request.name);
    if (kept !== undefined && (await isAccepted(control, kept))) return kept;
    const { token } = await createToken(control.plane, request);
    tokens[request.name] = token;
    try {
      writeState(file, tokens);
    } catch (error) {
      log.warn("A new token will last only until the next start", errorFields(error));
    }
    return token;
  };
}

async function isAccepted({ plane }: ControlPlane, token: string): Promise<boolean> {
  try {
    await authenticate(plane, token);
    return true;
  } catch (error) {
    if (error instanceof RequestError && error.kind === "unauthenticated") return false;
    throw error;
  }
}
