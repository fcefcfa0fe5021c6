/** The app behind `cdk deploy`. It takes its settings from the context: `-c alarmEmail=…`. */
import { App, RemovalPolicy, Stack } from "aws-cdk-lib";
import * as z from "zod";
import { Wakelock } from "./wakelock.js";

const count = z.coerce.number().optional();

const Context = z.object({
  stackName: z.string().default("Wakelock"),
  alarmEmail: z.string().optional(),
  removalPolicy: z
    .string()
    .transform((text) => text.toUpperCase().replaceAll("-", "_"))
    .pipe(z.enum(["RETAIN", "RETAIN_ON_UPDATE_OR_DELETE", "DESTROY"]))
    .transform((name) => RemovalPolicy[name])
    .optional(),
  existingTable: z.string().optional(),
  claimConcurrency: count,
  wakeConcurrency: count,
  recoveryConcurrency: count,
  notificationQueues: count,
  apiRequestsPerSecond: count,
  runawayInvocationsPerMinute: count,
  functionUrl: z.union([z.boolean(), z.stringbool()]).optional(),
});

const app = new App();
const context = Context.safeParse(app.node.getAllContext());
if (!context.success) throw new Error(`The context is wrong:\n${z.prettifyError(context.error)}`);
const { stackName, ...props } = context.data;

new Wakelock(new Stack(app, stackName, { description: "Wakelock" }), "Wakelock", props);
