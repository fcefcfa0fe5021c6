import { join } from "node:path";
import * as z from "zod";
import { createClient } from "../../client/client.js";
import { ApiError } from "../../client/transport.js";
import { lookUp } from "../../model/fields.js";
import type { TokenRequest } from "../../model/operations.js";
import { createToken } from "../../plane/tokens.js";
import type { ControlPlane } from "./control-plane.js";
import { readState, writeState } from "./state-file.js";

const KeptTokens = z.record(z.string(), z.string());

/**
 * The instance's own token of this name. It is the same after a restart, so that signed-in pages
 * and outside runners carry on, and is replaced only if the store no longer accepts it.
 */
export async function keptToken(
  control: ControlPlane,
  dataDirectory: string,
  request: TokenRequest,
): Promise<string> {
  const file = join(dataDirectory, "tokens.json");
  const kept = lookUp(readState(file, KeptTokens) ?? {}, request.name);
  if (kept !== undefined && (await isAccepted(control, kept))) return kept;
  const { token } = await createToken(control.plane, request);
  writeState(file, { ...readState(file, KeptTokens), [request.name]: token });
  return token;
}

async function isAccepted({ url, fetch }: ControlPlane, token: string): Promise<boolean> {
  try {
    await createClient({ url, fetch, token }).getCaller();
    return true;
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) return false;
    throw error;
  }
}
