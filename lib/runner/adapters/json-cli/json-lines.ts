import * as z from "zod";

/** The object on a line, if the line is one. */
export function parseJsonLine(line: string): unknown {
  if (!line.startsWith("{")) return undefined;
  try {
    return JSON.parse(line);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** A field that another version of a CLI may leave out or reshape without spoiling its event. */
export function loose<T extends z.ZodType>(schema: T): z.ZodCatch<z.ZodOptional<T>> {
  return schema.optional().catch(undefined);
}

/** A count or an amount, and zero if there is none. */
export const Amount = z.number().min(0).catch(0);
