/** What AWS does now and then, and no emulator does by itself. */
import { cancellation } from "./emulators-dynamo.js";
import { type Answer, type AwsInput, type AwsRequest, refusal } from "./emulators-protocol.js";

/** `hang` and `drop` are what happens to the connection, in place of an answer. */
export type Outcome = Answer | "hang" | "drop";

export type Forward = (input: AwsInput) => Promise<Answer>;

interface Fault {
  /** The actions that can meet this fault. By default, all. */
  readonly actions?: readonly string[];
  apply(request: AwsRequest, forward: Forward): Outcome | Promise<Outcome>;
}

const serverError = { status: 500, output: { __type: "InternalServerError", message: "Injected" } };

function cancelWith(code: string, { TransactItems }: AwsInput) {
  return cancellation(TransactItems.map((_: unknown, index: number) => (index ? "None" : code)));
}

export const faults = {
  /** The write met another transaction on one of its items. */
  conflict: {
    actions: ["TransactWriteItems", "PutItem", "DeleteItem"],
    apply: ({ action, input }) =>
      action === "TransactWriteItems"
        ? cancelWith("TransactionConflict", input)
        : refusal("TransactionConflictException", "Transaction is ongoing for the item"),
  },
  /** Inside a transaction this is a cancellation, which the SDK does not retry. */
  throttle: {
    apply: ({ action, input }) =>
      action === "TransactWriteItems"
        ? cancelWith("ThrottlingError", input)
        : refusal("ThrottlingException", "Rate exceeded"),
  },
  /** A transaction is cancelled for a reason that no retry will mend. */
  invalid: {
    actions: ["TransactWriteItems"],
    apply: ({ input }) => cancelWith("ValidationError", input),
  },
  /** AWS does not accept the signature. */
  badSignature: {
    apply: () => ({ ...refusal("InvalidSignatureException", "Injected"), status: 403 }),
  },
  /** A 500, with nothing done. */
  error: { apply: () => serverError },
  /** The request is carried out, and the connection breaks before the reply. */
  lostReply: {
    async apply({ input }, forward) {
      await forward(input);
      return "drop" as const;
    },
  },
  /** Nothing is done, and no reply ever comes. */
  hang: { apply: () => "hang" as const },
  /** Messages are acknowledged and never delivered. */
  lostMessages: {
    actions: ["SendMessageBatch"],
    apply: () => ({ status: 200, output: { Successful: [], Failed: [] } }),
  },
  /** The first key is left unprocessed. */
  unprocessedKeys: {
    actions: ["BatchGetItem"],
    async apply({ input }, forward) {
      const [table, wanted] = Object.entries<AwsInput>(input.RequestItems)[0]!;
      const [first, ...Keys] = wanted.Keys;
      const rest =
        Keys.length && (await forward({ RequestItems: { [table]: { ...wanted, Keys } } }));
      const left = [first, ...(rest?.output?.UnprocessedKeys?.[table]?.Keys ?? [])];
      const UnprocessedKeys = { [table]: { ...wanted, Keys: left } };
      return { status: 200, output: { Responses: rest?.output?.Responses ?? {}, UnprocessedKeys } };
    },
  },
  /** The page ends after one item, with a key for the next. */
  shortPage: {
    actions: ["Query"],
    apply: ({ input }, forward) => forward({ ...input, Limit: 1 }),
  },
  /** The page has no items, and yet a key for the next. Only a continued query can meet it. */
  emptyPage: {
    actions: ["Query"],
    apply: ({ input }, forward) =>
      input.ExclusiveStartKey
        ? { status: 200, output: { Items: [], LastEvaluatedKey: input.ExclusiveStartKey } }
        : forward(input),
  },
  /** The first entry fails, in a call that succeeds. */
  partialBatch: {
    actions: ["SendMessageBatch", "DeleteMessageBatch", "ChangeMessageVisibilityBatch"],
    async apply({ input }, forward) {
      const [{ Id }, ...Entries] = input.Entries;
      const { Successful = [], Failed = [] } = Entries.length
        ? (await forward({ ...input, Entries })).output
        : {};
      const failed = { Id, SenderFault: false, Code: "InternalError" };
      return { status: 200, output: { Successful, Failed: [failed, ...Failed] } };
    },
  },
} satisfies Record<string, Fault>;

export type FaultName = keyof typeof faults;

export function canMeet(name: FaultName, { action }: AwsRequest) {
  const fault: Fault = faults[name];
  return fault.actions?.includes(action) ?? true;
}
