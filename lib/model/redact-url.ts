/**
 * A URL's credentials run from `//` to the last `@` before the path. The user name counts as one,
 * since a token is often given there. `URL` cannot do this job: it rejects some URLs that git
 * accepts, and rewrites others.
 */

/** Removes the credentials from one URL. */
export function redactUrl(url: string): string {
  return url.replace(/(?<=\/\/)[^/]*@/, "");
}

/** Replaces the credentials and their `@` in every URL in `text`. White space ends a URL. */
export function redactUrlsIn(text: string, replacement = ""): string {
  return text.replace(/(?<=:\/\/)[^/\s]*@/g, () => replacement);
}

/** The password of the first URL in `text` that has one, exactly as it is written. */
export function urlPasswordIn(text: string): string | undefined {
  return /:\/\/[^/:@\s]*:([^/\s]+)@/.exec(text)?.[1];
}
