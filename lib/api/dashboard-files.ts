import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import type { Handler } from "hono";

const contentTypes = new Map([
  [".html", "text/html; charset=utf-8"],
  [".js", "text/javascript; charset=utf-8"],
  [".css", "text/css; charset=utf-8"],
  [".svg", "image/svg+xml"],
]);

/** The page holds a token, so it may load nothing from elsewhere and run nothing inline. */
const policy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/** Serves the files of one flat directory. They hold no data, so they need no token. */
export function dashboardFiles(directory: string): Handler {
  return async (context) => {
    const name = context.req.param("file") ?? "index.html";
    const contentType = contentTypes.get(extname(name));
    if (!contentType || !/^[\w-]+\.\w+$/.test(name)) return context.notFound();

    const text = await readFile(join(directory, name), "utf8").catch(
      (error: NodeJS.ErrnoException) => {
        if (error.code !== "ENOENT") throw error;
      },
    );
    if (text === undefined) return context.notFound();
    return context.body(text, 200, {
      "content-type": contentType,
      "content-security-policy": policy,
      "referrer-policy": "no-referrer",
      "x-content-type-options": "nosniff",
      "cache-control": "no-cache",
    });
  };
}
