/** Routes are in the URL's fragment, so that the server serves only one page. */
import { useEffect, useState } from "preact/hooks";

export interface Route {
  readonly section: string;
  readonly id: string | undefined;
  readonly query: URLSearchParams;
}

export const href = {
  issue: (reference: string) => `#/issues/${reference}`,
  issues: (query: Record<string, string> = {}) => {
    const set = Object.entries(query).filter(([, value]) => value !== "");
    return set.length > 0 ? `#/issues?${new URLSearchParams(set)}` : "#/issues";
  },
  newIssue: "#/issues/new",
  run: (id: string) => `#/runs/${id}`,
} as const;

export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = (): void => setHash(location.hash);
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);

  const [path = "", query] = hash.replace(/^#(\/|token=.*)?/, "").split("?");
  const [section = "", id] = path.split("/");
  return { section, id: id || undefined, query: new URLSearchParams(query) };
}
