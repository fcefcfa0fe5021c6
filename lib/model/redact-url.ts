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

/** What is shown in place of a URL's credentials and their `@`. */
export const hiddenCredentials = "(hidden)@";

/** Puts back the credentials that were hidden in `original`, matching URLs by host and order. */
export function restoreUrlsIn(text: string, original: string): string {
  const url = /(?<=:\/\/)([^/\s]*@)([\w.:-]*)/g;
  const known = [...original.matchAll(url)];
  return text.replace(url, (whole, credentials: string, host: string) => {
    const index = known.findIndex((each) => each[2] === host);
    if (credentials !== hiddenCredentials || index === -1) return whole;
    return known.splice(index, 1)[0]?.[0] ?? whole;
  });
}
