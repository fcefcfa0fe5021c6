/** DynamoDB's indexes lag behind its table, and no emulator's do. */
import { isDeepStrictEqual } from "node:util";
import type { Answer, AwsRequest } from "./emulators-protocol.js";

/** Gives a query of a list the answer that the same query had two reads ago, and nothing at first. */
export function createListLag() {
  const empty: Answer = { status: 200, output: { Items: [], Count: 0, ScannedCount: 0 } };
  const earlier = new Map<string, Answer[]>();
  let staleAnswers = 0;
  return {
    staleAnswers: () => staleAnswers,
    apply({ input }: AwsRequest, answer: Answer): Answer {
      if (!input.IndexName?.startsWith("list") || answer.status !== 200) return answer;
      const query = JSON.stringify(input);
      const [stale = empty, ...rest] = earlier.get(query) ?? [empty, empty];
      earlier.set(query, [...rest, answer]);
      if (!isDeepStrictEqual(stale.output.Items, answer.output.Items)) staleAnswers += 1;
      return stale;
    },
  };
}
