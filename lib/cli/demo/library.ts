/** The demo's second project: a shell library with tests, and two changes that clash. */
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";

export const libraryFiles = {
  "lib.sh": 'greet() { echo "Hello, $1"; }\n',
  "lib.test.sh": "greet world\n",
};

export const testCommand = "for test in *.test.sh; do . ./lib.sh && . ./$test || exit 1; done";

/** Each passes the tests alone, and git merges the two without a conflict. */
export const clashingTitles = {
  rename: "Rename greet to welcome",
  call: "Greet new users",
};

/** Makes the change that the prompt asks for, in the working directory. Returns its summary. */
export function editLibrary(prompt: string, isMending: boolean): string {
  if (isMending) execFileSync("git", ["merge", "--quiet", "--no-edit", "main"]);
  if (!isMending && prompt.includes(clashingTitles.call)) {
    writeFileSync("signup.test.sh", "greet newcomer\n");
    return clashingTitles.call;
  }
  for (const file of readdirSync(".").filter((name) => name.endsWith(".sh"))) {
    writeFileSync(file, readFileSync(file, "utf8").replaceAll("greet", "welcome"));
  }
  return clashingTitles.rename;
}
