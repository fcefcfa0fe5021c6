import type { Config } from "../../model/config.js";

/** The file that the running config comes from. Its methods throw a `RequestError` to refuse. */
export interface ConfigSource {
  readonly name: string;
  /** The file's config, unless `apply` has replaced it. A seeded copy runs an adapted one. */
  readIfRunning(): Promise<Config | undefined>;
  /** Makes a config's paths absolute, as reading it from the file would. */
  resolvePaths(config: Config): Config;
  /** Works out the file's new text. It refuses if the file is not the running config. */
  prepare(before: Config, after: Config): Promise<PreparedEdit>;
}

export interface PreparedEdit {
  /** What else changes in the file. */
  readonly notes: readonly string[];
  /** Writes the file unless it has changed meanwhile, applies it, and returns the revision. */
  save(author: string): Promise<string>;
}
