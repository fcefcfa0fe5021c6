/** The main path, with a real runner and git. It runs on the embedded store and on the deployed bundles. */
import { expect } from "vitest";
import type { Client } from "../../lib/client/client.js";
import { programs } from "../../lib/runner/machine/package-files.js";
import { scripted } from "../support/installation-agent.js";
import type { observe } from "../support/installation-waits.js";
import { git } from "../support/scratch.js";
import type { Tab } from "./tabs.js";

/** It asks a question first, then commits a greeting, and then mends it. */
export function committer(settings = {}) {
  const script = `
    wakelock() { "${process.execPath}" "${programs.cli}" "$@"; }
    if first_time asked; then
      wakelock issue comment "$WAKELOCK_ISSUE_ID" "In **which** language?"
      wakelock issue update "$WAKELOCK_ISSUE_ID" --status blocked
      exit
    fi
    if first_time greeted; then echo "Helo"; else echo "Hello"; fi > greeting.txt
    git add greeting.txt && git commit --quiet --message "Greet"
    result '{"summary": "Added \`greeting.txt\`."}'`;
  return scripted(script, settings);
}

interface Site extends ReturnType<typeof observe> {
  readonly client: Client;
  readonly project: string;
  readonly agent?: string;
  readonly checkout: string;
}

export async function reviewAndMerge(tab: Tab & { signIn(): Promise<void> }, wl: Site) {
  const { card, field, press, sees } = tab;
  const { client, project, agent: assignee = "coder" } = wl;
  const issue = await client.createIssue({ title: "Greet the visitor", project, assignee });
  async function openWhenNeeded(need: string) {
    await tab.goTo("");
    const name = new RegExp(`Greet the visitor.*${need}`);
    await card("Needs a person").getByRole("link", { name }).click({ timeout: 120_000 });
  }

  await tab.signIn();
  await openWhenNeeded("question");
  await field("Your answer").fill("English");
  await press("Answer");
  await sees(`Answered ${issue.identifier}. Woke ${assignee}.`);

  await openWhenNeeded("review");
  await card("Summary").locator("code", { hasText: "greeting.txt" }).waitFor();
  await card("Verification").getByText("passed", { exact: true }).waitFor();
  await press("Note on line 1");
  await field("Your note on line 1").fill("A typo.");
  await press("Request changes");
  await sees(`Sent ${issue.identifier} back to ${assignee}.`);

  await openWhenNeeded("review");
  await card("Verdicts").getByText("A typo.").waitFor();
  await card("Diff").getByText("Hello").waitFor();
  await press("Merge");
  await sees(`${issue.identifier} is in the merge queue for main.`);

  await wl.issue(issue, "done");
  expect(git(wl.checkout, "show", "main:greeting.txt")).toBe("Hello");
  await tab.goTo("");
  await card("Merges").getByText("Merged into main").waitFor();
}
