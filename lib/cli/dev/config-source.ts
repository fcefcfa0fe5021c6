/** Writes the dashboard's edits to the file that `wakelock dev` runs. */
import { basename, dirname } from "node:path";
import type { Config } from "../../model/config.js";
import { differences, isSame } from "../../model/tree.js";
import type { ConfigSource } from "../../plane/ports/config-source.js";
import { RequestError } from "../../plane/replies/request-error.js";
import { prepareEdit } from "../config/edit-file.js";
import { loadConfig } from "../config/load.js";
import { withAbsolutePaths } from "../config/paths.js";
import { CliError } from "../errors.js";

export interface RunningConfig {
  lastApplied(): Config | undefined;
  /** Whether the stored config is this one. `wakelock apply` can replace it with another. */
  isStored(config: Config): Promise<boolean>;
  applyEdit(config: Config, author: string): Promise<string>;
}

export function createConfigSource(path: string, running: RunningConfig): ConfigSource {
  const name = basename(path);
  const refusal = (code: string, message: string): RequestError =>
    new RequestError("conflict", code, message);
  function asRefusal(error: unknown): never {
    throw error instanceof CliError ? refusal(error.code, error.message) : error;
  }

  return {
    name,
    async readIfRunning() {
      const config = running.lastApplied();
      return config && (await running.isStored(config)) ? config : undefined;
    },
    resolvePaths: (config) => withAbsolutePaths(config, dirname(path)),
    async prepare(before, after) {
      const file = await loadConfig(path).catch((error: unknown) => {
        if (!(error instanceof CliError)) throw error;
        // The problem itself is not passed on, since it can quote a value of `env`.
        const fix = "The output of `wakelock dev` says what is wrong. Mend that, and try again.";
        throw refusal(
          "config_file_invalid",
          `${name} is missing or invalid, so it was left alone. ${fix}`,
        );
      });
      if (!isSame(file.config, before) || !(await running.isStored(before))) {
        throw refusal(
          "config_file_changed",
          `${name} is not the config that is running, so it was left alone. If it was just saved, try again. ` +
            "Otherwise `wakelock apply` applies it, or says why it cannot.",
        );
      }
      const assignments = differences(before, after).map(({ path, after }) => ({
        path,
        value: after,
      }));
      const edit = await prepareEdit(file, assignments).catch(asRefusal);
      return {
        notes: edit.notes,
        async save(author) {
          try {
            edit.save();
          } catch (error) {
            asRefusal(error);
          }
          return running.applyEdit(edit.loaded.config, author);
        },
      };
    },
  };
}
