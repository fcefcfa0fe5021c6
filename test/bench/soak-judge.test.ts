import { expect, test } from "vitest";
import { breachesOf } from "./soak-judge.js";

/** Each line is `run event`, and may go on to change the agent, the issue and the folder. */
function judge(lines: string[], wakes = [{ word: "word-1", agent: "ada", issue: "A-1" }]) {
  const marks = lines.map((line) => {
    const [runId = "", event = "", agent = "ada", issue = "A-1", cwd = "/a"] = line.split(" ");
    return { runId, event, agent, issue, cwd, wakeReason: "", pid: 0, at: 0 };
  });
  const found = Object.entries(breachesOf(wakes, marks, 1)).filter(([, cases]) => cases.length);
  return found.map(([name]) => name);
}

test("a run that is killed and then done again is no breach", () => {
  expect(judge(["1 start", "1 tick", "2 start", "2 word-1", "2 end"])).toEqual([]);
});

test.each([
  ["Overlaps in a folder", ["1 start", "2 start bob B-1 /a", "1 word-1"]],
  ["Overlaps on an issue", ["1 start", "2 start bob A-1 /b", "1 word-1"]],
  ["Starts past an agent's limit", ["1 start", "2 start ada B-1 /b", "1 word-1"]],
  ["Runs started twice", ["1 start", "1 start", "1 word-1"]],
  ["Lost wakes", ["1 start", "1 tick"]],
  ["Lost wakes", ["1 start bob", "1 word-1 bob"]],
])("the soak finds: %s", (breach, lines) => {
  expect(judge(lines)).toEqual([breach]);
});
