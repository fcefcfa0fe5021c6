export interface Mount {
  readonly source: string;
  /** Where `source` appears to a confined process. */
  readonly path: string;
  readonly writable: boolean;
}

export function writable(path: string): Mount {
  return { source: path, path, writable: true };
}

export function readOnly(path: string): Mount {
  return { source: path, path, writable: false };
}

/** Outermost first, which is the order to mount them in. */
export function byDepth<T extends { readonly path: string }>(items: readonly T[]): T[] {
  return items.toSorted((a, b) => a.path.length - b.path.length);
}
