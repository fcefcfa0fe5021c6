import { RemovalPolicy, Token } from "aws-cdk-lib";
import { RetentionDays } from "aws-cdk-lib/aws-logs";
import type { ITopic } from "aws-cdk-lib/aws-sns";

export interface WakelockProps {
  /**
   * What becomes of the table and the logs when the stack is deleted. The table has deletion
   * protection unless this is `DESTROY`.
   * @default RemovalPolicy.RETAIN
   */
  readonly removalPolicy?: RemovalPolicy;

  /**
   * The name of a table to use in place of a new one: one that a deleted stack kept, or a restored
   * copy. The stack never changes or deletes it.
   * @default a new table
   */
  readonly existingTable?: string;

  /**
   * How long CloudWatch keeps the control plane's logs. Agents' logs are not among them.
   * @default RetentionDays.ONE_MONTH
   */
  readonly logRetention?: RetentionDays;

  /**
   * The most claim functions that run at once, from 2 to 1000. It does not limit runs, and it
   * reserves none of the account's concurrency.
   * @default 5
   */
  readonly claimConcurrency?: number;

  /**
   * The most wake functions that run at once, from 2 to 1000.
   * @default 2
   */
  readonly wakeConcurrency?: number;

  /**
   * The most recovery functions that run at once, from 2 to 1000.
   * @default 2
   */
  readonly recoveryConcurrency?: number;

  /**
   * How many environments have their runners notified of work, from 0 to 16. The runners of any
   * further ones poll. A queue that no environment uses costs nothing.
   * @default 8
   */
  readonly notificationQueues?: number;

  /**
   * The requests a second above which the API answers 429. Bursts may be twice as large. Runners'
   * syncs, log uploads and all other calls each have this many.
   * @default 200
   */
  readonly apiRequestsPerSecond?: number;

  /**
   * Serves the API from a Lambda function URL, for an emulator that has no HTTP APIs. A function
   * URL has no throttling and no access log.
   * @default false
   */
  readonly functionUrl?: boolean;

  /**
   * Where alarms go. Its policy must let CloudWatch publish.
   * @default a new topic
   */
  readonly alarmTopic?: ITopic;

  /**
   * An address to subscribe to the alarm topic. SNS asks it to confirm.
   * @default no subscription
   */
  readonly alarmEmail?: string;

  /**
   * The invocations a minute, of the three queue functions together, that count as a runaway loop
   * when they last for a quarter of an hour.
   * @default 1000
   */
  readonly runawayInvocationsPerMinute?: number;
}

/** Each queue's URL is in the functions' variables, of which Lambda allows 4 KB. */
const maxNotificationQueues = 16;

type Optional = "alarmTopic" | "alarmEmail" | "existingTable";
export type Settings = Required<Omit<WakelockProps, Optional>> & Pick<WakelockProps, Optional>;

export function toSettings(props: WakelockProps): Settings {
  const {
    removalPolicy = RemovalPolicy.RETAIN,
    logRetention = RetentionDays.ONE_MONTH,
    // Together these stay below a new account's quota of 10, so that a backlog leaves the API room.
    claimConcurrency = 5,
    wakeConcurrency = 2,
    recoveryConcurrency = 2,
    notificationQueues = 8,
    apiRequestsPerSecond = 200,
    functionUrl = false,
    runawayInvocationsPerMinute = 1_000,
    alarmTopic,
    alarmEmail,
    existingTable,
  } = props;
  checkCount("claimConcurrency", claimConcurrency, 2, 1_000);
  checkCount("wakeConcurrency", wakeConcurrency, 2, 1_000);
  checkCount("recoveryConcurrency", recoveryConcurrency, 2, 1_000);
  checkCount("notificationQueues", notificationQueues, 0, maxNotificationQueues);
  checkCount("apiRequestsPerSecond", apiRequestsPerSecond, 1);
  checkCount("runawayInvocationsPerMinute", runawayInvocationsPerMinute, 1);
  if (functionUrl && props.apiRequestsPerSecond !== undefined) {
    throw new Error("A function URL cannot throttle. Drop functionUrl or apiRequestsPerSecond.");
  }
  if (
    alarmEmail !== undefined &&
    !Token.isUnresolved(alarmEmail) &&
    !/^\S+@\S+$/.test(alarmEmail)
  ) {
    throw new Error(`alarmEmail is "${alarmEmail}". Give one address, such as ops@example.com.`);
  }
  if (
    existingTable !== undefined &&
    !Token.isUnresolved(existingTable) &&
    !/^[\w.-]{3,255}$/.test(existingTable)
  ) {
    throw new Error(`existingTable is "${existingTable}". Give the table's name, and not its ARN.`);
  }
  return {
    removalPolicy,
    existingTable,
    logRetention,
    claimConcurrency,
    wakeConcurrency,
    recoveryConcurrency,
    notificationQueues,
    apiRequestsPerSecond,
    functionUrl,
    runawayInvocationsPerMinute,
    alarmTopic,
    alarmEmail,
  };
}

function checkCount(name: string, value: number, least: number, most = Infinity): void {
  if (Number.isInteger(value) && value >= least && value <= most) return;
  const range = most === Infinity ? `of ${least} or more` : `from ${least} to ${most}`;
  throw new Error(`${name} is ${value}. Give a whole number ${range}.`);
}
