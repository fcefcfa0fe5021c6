/** The body of a post to the webhook. */
import { clipBytes } from "../../model/fields.js";
import type { Alert, OutboxJob } from "../../model/stored/installation.js";
import { iso } from "./views.js";

/** Chat tools cut or refuse a long message, and the link is at its end. */
const chatTextBytes = 3_000;

export interface WebhookEvent extends Alert {
  readonly id: string;
  readonly at: string;
  /** The text as it was written. `text` is for chat tools, which show only that field. */
  readonly plainText: string;
  readonly url?: string;
}

export function webhookEvent(
  { id, createdAt }: OutboxJob,
  alert: Alert,
  dashboardUrl: string | undefined,
): WebhookEvent {
  const url = dashboardUrl && linkTo(alert, dashboardUrl);
  const clipped = clipBytes(alert.text, chatTextBytes);
  const shown = escapeForChat(clipped === alert.text ? clipped : `${clipped}…`);
  const text = url ? `${shown}\n${url}` : shown;
  return { id, at: iso(createdAt), ...alert, text, plainText: alert.text, url };
}

/** The overview is the page for accounts, runners and budgets. */
function linkTo({ issueIdentifier }: Alert, dashboardUrl: string): string {
  const url = new URL(dashboardUrl);
  url.hash = issueIdentifier === undefined ? "/" : `/issues/${issueIdentifier}`;
  return url.href;
}

/**
 * Keeps text from notifying people or hiding a link's address. Slack's markup is in angle brackets,
 * which it wants as entities. A zero-width space breaks an `@name` and a Markdown link.
 */
function escapeForChat(text: string): string {
  return text
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    .replace(/(?<![a-z\d])@(?=\w)|\](?=[(:])/gi, "$&\u200b");
}
