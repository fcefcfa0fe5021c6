import { QueueName } from "../../model/messages.js";
import type { DeadLetterView } from "../../model/operations.js";
import { ago, count } from "../../model/phrases.js";
import { oneLine } from "../../model/sanitise.js";
import type { ApiFlags } from "../command.js";
import { connect } from "../connect.js";
import { choose } from "../input.js";
import { wrap } from "../layout.js";
import { note, print, printJson, printResult } from "../output.js";
import { bold, dim, joined, suggest, type Text } from "../text.js";

const bodyCharacters = 300;

export type QueueOptions = ApiFlags & { readonly queue?: string };

export async function listDeadLetters(options: QueueOptions): Promise<void> {
  const queue = choose("--queue", options.queue, QueueName.options);
  const client = await connect(options);
  const page = await client.listDeadLetters();
  const items = page.items.filter((letter) => queue === undefined || letter.queue === queue);
  if (options.json) return printJson({ ...page, items });
  if (items.length === 0) return note("No dead letters.");
  print(joined(items.map(describeLetter), "\n\n"));
  note("\nOnce the cause is mended: ", suggest("wakelock dlq redrive"));
}

function describeLetter({ queue, sentAt, reason, body }: DeadLetterView): Text {
  const start = body.length > bodyCharacters ? `${body.slice(0, bodyCharacters)}…` : body;
  return [
    [bold(`${queue} queue`), dim(`, ${ago(sentAt)}`), "\n"],
    [wrap(reason ?? "It was received too often, and no handler said why.", "  "), "\n"],
    wrap(dim(oneLine(start)), "  "),
  ];
}

export async function redriveDeadLetters(options: QueueOptions): Promise<void> {
  const queue = choose("--queue", options.queue, QueueName.options);
  const client = await connect(options);
  printResult(options, await client.redriveDeadLetters({ queue }), ({ moved }) =>
    moved === 0 ? "No dead letters." : `Sent ${count(moved, "dead letter")} back.`,
  );
}
