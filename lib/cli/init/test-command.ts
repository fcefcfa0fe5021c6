/** Finds the command that runs a repository's tests. Only committed files count, as in a worktree. */
import * as z from "zod";
import { tryGit } from "../config/checkout.js";
import { isInstalled, type LockFile } from "../config/repository.js";

export interface TestCommand {
  readonly command: string;
  /** The words that every call of it starts with, whichever tests are chosen. */
  readonly prefix: string;
  /** Why it would fail in a new worktree, if it would. */
  readonly obstacle: string | undefined;
}

interface Repository {
  /** The text of a file at the top of `HEAD`. */
  read(file: string): Promise<string | undefined>;
  /** The one of these tools whose lock file is committed. */
  lockedBy(...tools: string[]): string | undefined;
}

interface Found {
  readonly prefix: string;
  readonly operands?: string;
  readonly obstacle?: string;
}

const Packages = z.record(z.string(), z.unknown()).optional();
const Manifest = z.object({
  scripts: z.object({ test: z.string().trim().min(1) }),
  dependencies: Packages,
  devDependencies: Packages,
});

/** In order of preference. A Makefile's target usually wraps the language's own command. */
const finders: readonly ((repository: Repository) => Promise<Found | undefined>)[] = [
  findPackageScript,
  async ({ read }) =>
    /^test[ \t]*::?(?![:=])/m.test((await read("Makefile")) ?? "")
      ? { prefix: "make test" }
      : undefined,
  async ({ read }) => ((await read("Cargo.toml")) ? { prefix: "cargo test" } : undefined),
  async ({ read }) =>
    (await read("go.mod")) ? { prefix: "go test", operands: "./..." } : undefined,
  findPytest,
];

export async function findTestCommand(
  checkout: string,
  lockFiles: readonly LockFile[],
): Promise<TestCommand | undefined> {
  const repository: Repository = {
    // `trim` also drops a byte-order mark.
    read: async (file) => (await tryGit(checkout, "show", `HEAD:${file}`))?.trim(),
    lockedBy: (...tools) => lockFiles.find(({ tool }) => tools.includes(tool))?.tool,
  };
  for (const find of finders) {
    const found = await find(repository);
    if (!found) continue;
    const { prefix, operands } = found;
    const command = operands ? `${prefix} ${operands}` : prefix;
    return { command, prefix, obstacle: obstacleOf(found) };
  }
  return undefined;
}

function obstacleOf({ prefix, obstacle }: Found): string | undefined {
  const [tool = ""] = prefix.split(" ");
  return isInstalled(tool) ? obstacle : `${tool} is not on the PATH`;
}

async function findPackageScript({ read, lockedBy }: Repository): Promise<Found | undefined> {
  const tool = lockedBy("pnpm", "yarn", "bun", "npm");
  // `bun test` is Bun's own test runner, and not the script.
  const prefix = tool === "bun" ? "bun run test" : `${tool ?? "npm"} test`;
  let manifest: z.infer<typeof Manifest> | undefined;
  try {
    manifest = Manifest.safeParse(JSON.parse((await read("package.json")) ?? "{}")).data;
  } catch {
    return { prefix, obstacle: "the committed package.json is not valid JSON" };
  }
  // `npm init` writes a script that only fails.
  if (!manifest || manifest.scripts.test.includes("no test specified")) return undefined;
  const packages = Object.keys({ ...manifest.dependencies, ...manifest.devDependencies });
  if (tool !== undefined || packages.length === 0) return { prefix };
  return { prefix, obstacle: "no lock file is committed, so a worktree has no packages" };
}

async function findPytest({ read, lockedBy }: Repository): Promise<Found | undefined> {
  const [settings, project] = await Promise.all([read("pytest.ini"), read("pyproject.toml")]);
  if (settings === undefined && !/^[^#\n]*\bpytest\b/m.test(project ?? "")) return undefined;
  const tool = lockedBy("uv", "poetry", "pipenv");
  return { prefix: tool ? `${tool} run pytest` : "pytest" };
}
