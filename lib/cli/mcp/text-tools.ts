/** The tools whose results are plain text, which they return a part at a time. */
import * as z from "zod";
import { diffEndpoint } from "../../model/endpoints.js";
import { byteLength, clipBytes } from "../../model/fields.js";
import { sanitise } from "../../model/sanitise.js";
import { readWithDiff } from "../actions/diff.js";
import { CliError } from "../errors.js";
import { findRun } from "../references.js";
import { diffWarnings } from "../views/diff.js";
import { maxResultBytes } from "./bounds.js";
import { defineTool, issueField, runField, type ToolContext } from "./tool.js";

const Offset = z.int().min(0).optional();
const inParts = `One call returns up to ${maxResultBytes / 1024} KiB, and says how to get more.`;

export const getDiff = defineTool({
  description: `${diffEndpoint.summary}. ${inParts}`,
  inputSchema: diffEndpoint.input.extend({
    ...issueField,
    offset: Offset.describe("The byte to start at"),
  }),
  annotations: { readOnlyHint: true },
  async call({ issue: name, head, offset = 0 }, { client }) {
    const [issue, measured] = await Promise.all([client.getIssue(name), client.getChange(name)]);
    const change = await readWithDiff(client, name, measured, head);
    const diff = Buffer.from(change.diff);
    if (offset > diff.length)
      throw new CliError(`offset: the diff has only ${diff.length} bytes. Start again from 0.`);
    const part = firstLines(diff.subarray(offset).toString());
    const end = offset + byteLength(part);
    const notes = [
      `The head of ${change.branch} is ${change.head}.`,
      diff.length === 0 && "The diff is empty.",
      end < diff.length &&
        `This is cut at byte ${end} of ${diff.length}. Call again with this head and offset ${end} for more.`,
      ...diffWarnings(issue, change, true),
    ];
    return [part, notes.filter(Boolean).join(" ")];
  },
});

/** The whole lines that fit a result, or else the start of the first. */
function firstLines(text: string): string {
  const clipped = clipBytes(text, maxResultBytes);
  return clipped === text ? text : clipped.slice(0, clipped.lastIndexOf("\n") + 1) || clipped;
}

export const getLog = defineTool({
  description: `Read a run's log. ${inParts}`,
  inputSchema: z.strictObject({
    ...runField,
    offset: Offset.describe("The byte to start at. Without it, the end of the log is returned"),
  }),
  annotations: { readOnlyHint: true },
  async call({ run, offset }, context) {
    const { client, signal } = context;
    const { id } = await findRun(client, run);
    const start = offset ?? Math.max(0, (await findLogEnd(id, context)) - maxResultBytes);
    const page = await client.readLog(id, start, { signal, maxBytes: maxResultBytes });
    const notes = [
      offset === undefined &&
        start > 0 &&
        `This is cut: it starts at byte ${start}. Call again with offset 0 for the beginning.`,
      page.expired && "The log has expired.",
      page.complete
        ? "The run has ended, and this is the end of its log."
        : `This stops at byte ${page.nextOffset}. Call again with offset ${page.nextOffset} for more.`,
    ];
    return [sanitise(page.text), notes.filter(Boolean).join(" ")];
  },
});

async function findLogEnd(runId: string, { client, signal }: ToolContext): Promise<number> {
  for (let offset = 0; ; ) {
    const { nextOffset, complete } = await client.readLog(runId, offset, { signal });
    if (complete || nextOffset === offset) return nextOffset;
    offset = nextOffset;
  }
}
