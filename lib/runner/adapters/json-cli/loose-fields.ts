import * as z from "zod";

/** A field that another version of a CLI may omit or change. Its event still parses. */
export function loose<T extends z.ZodType>(schema: T): z.ZodCatch<z.ZodOptional<T>> {
  return schema.optional().catch(undefined);
}

/** A count or an amount, and zero if there is none. */
export const Amount = z.number().min(0).catch(0);
