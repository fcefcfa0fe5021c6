/**
 * Secrets on the runner's machine, encrypted with AES-256-GCM. Each has its own file, so two
 * writers cannot undo each other. The key is in the same data directory. That keeps values out of a
 * `grep` or a stray copy of the folder, but not from a program that runs as the same user.
 */
import { createCipheriv, createDecipheriv, randomBytes, randomUUID } from "node:crypto";
import { linkSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { unless } from "../../system/os-error.js";
import { writeWholeFile } from "../../system/whole-file.js";

export interface Secrets {
  get(name: string): string | undefined;
  set(name: string, value: string): void;
  /** Names only, in order. */
  list(): string[];
  /** For redaction. An unreadable secret is left out, and fails only the runs that bind it. */
  readValues(): string[];
  /** Whether there was such a secret. */
  remove(name: string): boolean;
}

/** Thrown for a name or value that cannot be kept, or a secret that cannot be read back. */
export class SecretError extends Error {
  override readonly name = "SecretError";
}

/** Half of what Linux allows one variable. */
export const maxSecretBytes = 64 * 1024;

const namePattern = /^\w[\w./-]{0,79}$/;
const cipherName = "aes-256-gcm";
const format = 1;
const sizes = { key: 32, nonce: 12, tag: 16 };

export function checkSecretName(name: string): void {
  if (namePattern.test(name)) return;
  // The name is not quoted back, since NAME=VALUE is the likeliest mistake.
  throw new SecretError("A secret's name is up to 80 letters, digits and _ . / -, as in GH_TOKEN.");
}

export function openSecrets(dataDirectory: string): Secrets {
  const directory = join(dataDirectory, "secrets");
  const keyFile = join(dataDirectory, "secrets.key");
  // File names are hexadecimal, because some file systems treat `token` and `TOKEN` as one name.
  const fileOf = (name: string): string => join(directory, Buffer.from(name).toString("hex"));
  const read = (name: string): Buffer | undefined =>
    namePattern.test(name) ? unless(["ENOENT"], () => readFileSync(fileOf(name))) : undefined;

  const secrets: Secrets = {
    get(name) {
      const sealed = read(name);
      try {
        return sealed && unseal(readFileSync(keyFile), name, sealed);
      } catch (cause) {
        const advice = `Restore that key, or run \`wakelock secret set ${name}\` again.`;
        throw new SecretError(`The secret ${name} cannot be decrypted with ${keyFile}. ${advice}`, {
          cause,
        });
      }
    },
    set(name, value) {
      checkSecretName(name);
      if (value === "" || value.includes("\0") || Buffer.byteLength(value) > maxSecretBytes) {
        const most = `${maxSecretBytes / 1024} KiB`;
        throw new SecretError(`A secret's value must be text: not empty, and at most ${most}.`);
      }
      mkdirSync(directory, { recursive: true, mode: 0o700 });
      writeWholeFile(fileOf(name), seal(ensureKey(keyFile), name, value), { flush: true });
    },
    list: () =>
      (unless(["ENOENT"], () => readdirSync(directory)) ?? [])
        .filter((file) => /^([0-9a-f]{2})+$/.test(file))
        .map((file) => Buffer.from(file, "hex").toString())
        .sort(),
    readValues: () =>
      orElse([], secrets.list).flatMap((name) => orElse(undefined, () => secrets.get(name)) ?? []),
    remove(name) {
      if (!read(name)) return false;
      rmSync(fileOf(name), { force: true });
      return true;
    },
  };
  return secrets;
}

function orElse<T>(fallback: T, read: () => T): T {
  try {
    return read();
  } catch {
    // `get` reports the same fault, with its remedy, to whoever needs that secret.
    return fallback;
  }
}

/** Encrypts the copies with the target's own key. The source is only read. */
export function copySecrets(fromDataDirectory: string, toDataDirectory: string): void {
  const [from, to] = [openSecrets(fromDataDirectory), openSecrets(toDataDirectory)];
  for (const name of from.list()) {
    const value = from.get(name);
    if (value !== undefined) to.set(name, value);
  }
}

/** If two processes make the first key at once, one link fails, and both use the other's key. */
function ensureKey(keyFile: string): Buffer {
  const draft = `${keyFile}.${randomUUID()}`;
  writeWholeFile(draft, randomBytes(sizes.key), { flush: true });
  try {
    unless(["EEXIST"], () => linkSync(draft, keyFile));
  } finally {
    rmSync(draft);
  }
  const key = readFileSync(keyFile);
  if (key.length === sizes.key) return key;
  throw new SecretError(
    `${keyFile} is damaged. Restore it, or remove it and set each secret again.`,
  );
}

/** The name is authenticated too, so one secret's file cannot pass for another's. */
function seal(key: Buffer, name: string, value: string): Buffer {
  const nonce = randomBytes(sizes.nonce);
  const cipher = createCipheriv(cipherName, key, nonce).setAAD(Buffer.from(name));
  const body = [cipher.update(value, "utf8"), cipher.final()];
  return Buffer.concat([Buffer.of(format), nonce, ...body, cipher.getAuthTag()]);
}

function unseal(key: Buffer, name: string, sealed: Buffer): string {
  if (sealed[0] !== format) throw new Error(`Unknown format ${sealed[0]}`);
  const nonce = sealed.subarray(1, 1 + sizes.nonce);
  const decipher = createDecipheriv(cipherName, key, nonce, { authTagLength: sizes.tag });
  decipher.setAAD(Buffer.from(name)).setAuthTag(sealed.subarray(-sizes.tag));
  const body = sealed.subarray(1 + sizes.nonce, -sizes.tag);
  return Buffer.concat([decipher.update(body), decipher.final()]).toString();
}
