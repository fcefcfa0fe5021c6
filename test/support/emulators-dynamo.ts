/** dynalite, with the parts of DynamoDB that it lacks: transactions and the TTL setting. */
import { createHash } from "node:crypto";
import { createRequire } from "node:module";
import { type Answer, type AwsInput, refusal } from "./emulators-protocol.js";

// dynalite's server is a thin layer over these modules. Calling them saves a second HTTP hop.
const load = createRequire(import.meta.url);
const database = load("dynalite/db");
const validations = load("dynalite/validations");

export function cancellation(codes: string[]): Answer {
  const message = `Transaction cancelled, please refer cancellation reasons for specific reasons [${codes.join(", ")}]`;
  return refusal("TransactionCanceledException", message, {
    CancellationReasons: codes.map((Code) => ({ Code })),
  });
}

export function createDynamoEmulator() {
  const store = database.create({ createTableMs: 0, deleteTableMs: 0, updateTableMs: 0 });
  const transactions = new Map<string, { digest: string; committed: boolean }>();
  const timeToLive = new Map<string, string>();
  let lastWrite: Promise<unknown> = Promise.resolve();

  /** Also parses the request's expressions. Throws dynalite's own refusals. */
  function validate(action: string, input: AwsInput) {
    const { types, custom } = load(`dynalite/validations/${validations.toLowerFirst(action)}`);
    const data = validations.checkTypes(structuredClone(input), types);
    validations.checkValidations(data, types, custom, store);
    return data;
  }

  function perform(action: string, data: AwsInput) {
    const run = load(`dynalite/actions/${validations.toLowerFirst(action)}`);
    return new Promise<AwsInput>((resolve, reject) => {
      run(store, data, (error: unknown, output: AwsInput) =>
        error ? reject(error) : resolve(output),
      );
    });
  }

  const call = (action: string, input: AwsInput) => perform(action, validate(action, input));

  async function stored(TableName: string, { pk, sk }: AwsInput) {
    return (await call("GetItem", { TableName, Key: { pk, sk } })).Item;
  }

  async function transact({ TransactItems, ClientRequestToken }: AwsInput): Promise<Answer> {
    const digest = createHash("sha1").update(JSON.stringify(TransactItems)).digest("hex");
    const earlier = transactions.get(ClientRequestToken);
    if (earlier && earlier.digest !== digest) {
      return refusal("IdempotentParameterMismatchException", "The token was used otherwise.");
    }
    if (earlier?.committed) return { status: 200, output: {} };

    const steps = TransactItems.map(({ Put, Delete, ConditionCheck }: AwsInput) => {
      const action = Put ? "PutItem" : "DeleteItem";
      const data = validate(action, Put ?? Delete ?? ConditionCheck);
      const { pk, sk } = data.Item ?? data.Key;
      return { action, data, key: { pk, sk }, writes: !ConditionCheck };
    });
    const keys = new Set(steps.map(({ key }: AwsInput) => JSON.stringify(key)));
    if (keys.size < steps.length || steps.length > 100) {
      return refusal("ValidationException", "A transaction has at most 100 items, each once.");
    }

    const codes: string[] = [];
    for (const { data, key } of steps) {
      const failed = database.checkConditional(data, await stored(data.TableName, key));
      codes.push(failed ? "ConditionalCheckFailed" : "None");
    }
    const committed = codes.every((code) => code === "None");
    transactions.set(ClientRequestToken, { digest, committed });
    if (!committed) return cancellation(codes);
    for (const { action, data, writes } of steps) if (writes) await perform(action, data);
    return { status: 200, output: {} };
  }

  async function dispatch(action: string, input: AwsInput): Promise<Answer> {
    if (action === "TransactWriteItems") return transact(input);
    if (action === "UpdateTimeToLive") {
      timeToLive.set(input.TableName, input.TimeToLiveSpecification.AttributeName);
      return { status: 200, output: { TimeToLiveSpecification: input.TimeToLiveSpecification } };
    }
    const AttributeName = timeToLive.get(input.TableName);
    if (action === "DescribeTimeToLive" && AttributeName) {
      const TimeToLiveDescription = { TimeToLiveStatus: "ENABLED", AttributeName };
      return { status: 200, output: { TimeToLiveDescription } };
    }
    return { status: 200, output: await call(action, input) };
  }

  /** Calls take turns, but for queries and batch gets: as on DynamoDB, they can see half a commit. */
  async function answer(action: string, input: AwsInput): Promise<Answer> {
    const attempt = () =>
      dispatch(action, input).catch((error) => {
        if (!error.statusCode) throw error;
        return { status: error.statusCode, output: error.body };
      });
    if (action === "Query" || action === "BatchGetItem") return attempt();
    const result = lastWrite.then(attempt, attempt);
    lastWrite = result;
    return result;
  }

  return { answer };
}
