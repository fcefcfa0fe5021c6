import { runnerEndpoints } from "../model/runner-endpoints.js";
import { type Calls, type ClientOptions, createCalls } from "./transport.js";

export type RunnerClient = Calls<typeof runnerEndpoints>;

export function createRunnerClient(client: ClientOptions): RunnerClient {
  return createCalls(client, runnerEndpoints);
}
