/** The shape of the functions that answer endpoints. */

import type * as z from "zod";
import type { Endpoint } from "../model/endpoints.js";
import type { Plane } from "../plane/ports/plane.js";
import type { Principal } from "../plane/requests/tokens.js";
import type { Transaction } from "../plane/store/transaction.js";

/** A request that has passed its endpoint's roles and schema. */
export interface RouteCall<Input> {
  readonly plane: Plane;
  /** For reads that come before the route's write. It is never committed. */
  readonly tx: Transaction;
  readonly caller: Principal;
  /** The path's parameter, if it has one. */
  readonly id: string;
  readonly input: Input;
  /** The URL that the caller asked for. */
  readonly url: string;
  /** Aborts when the caller goes away. */
  readonly signal: AbortSignal;
}

export type Routes<T extends Record<string, Endpoint>> = {
  readonly [Name in keyof T]: (
    call: RouteCall<z.output<T[Name]["input"]>>,
  ) => Promise<z.output<T[Name]["reply"]>>;
};

/** Wraps a list that is short enough to need no second page. */
export function onePage<T>(items: T[]): { items: T[]; nextCursor: null } {
  return { items, nextCursor: null };
}
