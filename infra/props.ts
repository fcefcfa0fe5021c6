import { RemovalPolicy, Token } from "aws-cdk-lib";
import { RetentionDays } from "aws-cdk-lib/aws-logs";
import type { ITopic } from "aws-cdk-lib/aws-sns";

export interface WakelockProps {
  /**
   * What becomes of the table and the logs when the stack is deleted. A table that is retained also
   * has deletion protection.
   * @default RemovalPolicy.RETAIN
   */
  readonly removalPolicy?: RemovalPolicy;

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
   * The requests a second above which the API answers 429. Bursts may be twice as large.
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

type Optional = "alarmTopic" | "alarmEmail";
export type Settings = Required<Omit<WakelockProps, Optional>> & Pick<WakelockProps, Optional>;

export function toSettings(props: WakelockProps): Settings {
  const {
    removalPolicy = RemovalPolicy.RETAIN,
    logRetention = RetentionDays.ONE_MONTH,
    claimConcurrency = 5,
    apiRequestsPerSecond = 200,
    functionUrl = false,
    runawayInvocationsPerMinute = 1_000,
    alarmTopic,
    alarmEmail,
  } = props;
  checkCount("claimConcurrency", claimConcurrency, 2, 1_000);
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
  return {
    removalPolicy,
    logRetention,
    claimConcurrency,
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
