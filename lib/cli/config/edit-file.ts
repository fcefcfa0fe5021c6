/** Changes values in a config's file, in the encoding that it has. */
import { accessSync, chmodSync, constants, readFileSync, realpathSync, statSync } from "node:fs";
import { basename } from "node:path";
import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { messageOf } from "../../model/fields.js";
import { writeWholeFile } from "../../system/whole-file.js";
import { CliError } from "../errors.js";
import { type LoadedConfig, type LoadedFile, parseConfig } from "./load.js";
import { type Assignment, rewrite } from "./rewrite/rewrite.js";
import { withoutDefaults } from "./shape.js";

export interface FileEdit {
  /** What the file will give once it is saved. */
  readonly loaded: LoadedConfig;
  readonly notes: string[];
  /** Throws, and writes nothing, if the file has changed since it was loaded. */
  save(): void;
}

/** Throws a `CliError` if the result would not be a valid config. */
export async function prepareEdit(
  file: LoadedFile,
  assignments: readonly Assignment[],
): Promise<FileEdit> {
  const brief = assignments.map(({ path, value }) => ({
    path,
    value: withoutDefaults(path, value),
  }));
  const { text, movedAnchors } = rewrite(legacyHookDecode(file.bytes), brief);
  return {
    loaded: await parseConfig(file.path, text.replace(/\r\n?/g, "\n")),
    notes: movedAnchors.map(
      (anchor) =>
        `The anchor \`${anchor}\` moves to its first alias with its old value, so that what shares it does not change.`,
    ),
    save: () => replaceFile(file, encodeLike(file.bytes, text)),
  };
}

function encodeLike(original: Buffer, text: string): Buffer {
  const encoding = getBOMEncoding(original);
  if (!encoding) return Buffer.from(text);
  const bytes = Buffer.from(`\ufeff${text}`, encoding === "utf-8" ? "utf8" : "utf16le");
  return encoding === "utf-16be" ? bytes.swap16() : bytes;
}

/** Replaces a link's target and not the link, and keeps the file's mode. */
function replaceFile({ path, bytes }: LoadedFile, content: Buffer): void {
  const name = basename(path);
  try {
    const target = realpathSync(path);
    if (readFileSync(target).equals(bytes)) {
      // A rename would replace even a read-only file.
      accessSync(target, constants.W_OK);
      const { mode } = statSync(target);
      writeWholeFile(target, content, { flush: true });
      chmodSync(target, mode);
      return;
    }
  } catch (cause) {
    const message = `Cannot write ${name}: ${messageOf(cause)}. Check its permissions and its disk.`;
    throw new CliError(message, { exit: "failed", code: "config_not_writable", cause });
  }
  const message = `${name} was changed meanwhile, and has been left as it is. Try again.`;
  throw new CliError(message, { exit: "conflict", code: "config_file_changed" });
}
