/** The `wakelock/client` export. Everything here is kept compatible. */
export type { CommentView, IssueSummary, IssueView } from "../model/issue.js";
export type { RunView } from "../model/run.js";
export { WakeRequest, type WakeView } from "../model/wake.js";
export { type Client, createClient, type LogPage, paginate } from "./client.js";
export { ApiError, type CallOptions, type ClientOptions } from "./transport.js";
