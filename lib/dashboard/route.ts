/** Routes are in the URL's fragment, so that the server serves only one page. */
import { useEffect, useState } from "preact/hooks";

export interface Route {
  readonly section: string;
  readonly id: string | undefined;
  readonly query: URLSearchParams;
}

export type IssueTab = "activity" | "change";

function withQuery(path: string, query: Record<string, string>): string {
  const set = Object.entries(query).filter(([, value]) => value !== "");
  return set.length > 0 ? `${path}?${new URLSearchParams(set)}` : path;
}

export const href = {
  overview: "#/",
  issue: (reference: string, tab?: IssueTab) =>
    withQuery(`#/issues/${reference}`, { tab: tab ?? "" }),
  issues: (query: Record<string, string> = {}) => withQuery("#/issues", query),
  newIssue: (parent = "") => withQuery("#/issues/new", { parent }),
  project: (id: string) => `#/projects/${id}`,
  run: (id: string) => `#/runs/${id}`,
} as const;

/** The current address without its query. */
export function currentPage(): string {
  return location.hash.split("?")[0] || href.overview;
}

export function isCurrentPage(link: string): boolean {
  return link.split("?")[0] === currentPage();
}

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
