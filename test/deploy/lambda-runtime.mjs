// Loads the function in the working directory as Lambda's runtime does, and invokes it once for
// each message from the parent.
import { randomUUID } from "node:crypto";
import { pathToFileURL } from "node:url";

const [file, name] = process.env._HANDLER.split(".");
const loading = import(pathToFileURL(`${file}.mjs`).href);

process.on("disconnect", () => process.exit());
process.on("message", async (event) => {
  const endsAt = Date.now() + 30_000;
  const context = {
    getRemainingTimeInMillis: () => endsAt - Date.now(),
    awsRequestId: randomUUID(),
    functionName: process.env.AWS_LAMBDA_FUNCTION_NAME,
  };
  try {
    process.send({ reply: await (await loading)[name](event, context) });
  } catch (error) {
    process.send({ error: error.stack });
  }
});
