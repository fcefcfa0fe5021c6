/** The JSON protocol that DynamoDB and SQS share. */

/** A request or reply of any action. The emulators behind the front validate it. */
export type AwsInput = ReturnType<typeof JSON.parse>;

export interface AwsRequest {
  readonly service: "dynamodb" | "sqs";
  /** Such as `TransactWriteItems`. */
  readonly action: string;
  readonly input: AwsInput;
  /** The caller's access key id, by which a test can tell callers apart. */
  readonly caller: string;
}

export interface Answer {
  readonly status: number;
  readonly output: AwsInput;
}

export function refusal(type: string, message: string, more = {}): Answer {
  return { status: 400, output: { __type: `com.amazonaws#${type}`, message, ...more } };
}
