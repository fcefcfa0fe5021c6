/** The requests that come before a prompt: the handshake, the session and the model. */
import { type ClientContext, PROTOCOL_VERSION, RequestError } from "@agentclientprotocol/sdk";
import * as z from "zod";
import { describeProblems } from "../../../model/fields.js";
import type { RunSpec } from "../../../model/protocol.js";
import { loose } from "../json-cli/loose-fields.js";

/** The agent did something that ends the run. The message is a sentence without its subject. */
export class AgentFault extends Error {}

/** The agent's error for a request to resume the stored session. */
export class ResumeError extends Error {
  constructor(override readonly cause: RequestError) {
    super(cause.message);
  }
}

const Initialized = z.object({
  protocolVersion: z.number(),
  agentInfo: loose(z.object({ name: z.string(), version: z.string().catch("") })),
  agentCapabilities: loose(
    z.object({
      loadSession: loose(z.boolean()),
      sessionCapabilities: loose(z.object({ resume: loose(z.object({})) })),
    }),
  ),
});

const ConfigOptions = loose(z.array(z.object({ id: z.string(), category: loose(z.string()) })));
const Created = z.object({ sessionId: z.string(), configOptions: ConfigOptions });
const Resumed = z.object({ configOptions: ConfigOptions }).catch({});

export interface OpenSession {
  readonly id: string;
  readonly isResumable: boolean;
  readonly agentInfo: z.infer<typeof Initialized>["agentInfo"];
}

/** The library does not check responses, so this does. */
export async function request<T>(
  agent: ClientContext,
  method: string,
  params: object,
  schema: z.ZodType<T>,
): Promise<T> {
  const { data, error } = schema.safeParse(await agent.request(method, params));
  if (!error) return data;
  throw new AgentFault(`gave an answer to ${method} that is not ACP: ${describeProblems(error)}.`);
}

export async function openSession(agent: ClientContext, spec: RunSpec): Promise<OpenSession> {
  // With no capabilities offered, the agent uses its own file and shell tools, in its environment.
  const hello = { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} };
  const {
    protocolVersion,
    agentInfo,
    agentCapabilities: can,
  } = await request(agent, "initialize", hello, Initialized);
  if (protocolVersion !== PROTOCOL_VERSION) {
    throw new AgentFault(
      `speaks version ${protocolVersion} of ACP, and Wakelock speaks ${PROTOCOL_VERSION}. Use a version of the agent that does too.`,
    );
  }
  const resumeMethod = can?.sessionCapabilities?.resume
    ? "session/resume"
    : can?.loadSession && "session/load";
  const place = { cwd: spec.workspace.path, mcpServers: [] };

  async function resume(sessionId: string): Promise<z.infer<typeof Created>> {
    if (!resumeMethod) throw new AgentFault("cannot resume a session.");
    try {
      return {
        sessionId,
        ...(await request(agent, resumeMethod, { sessionId, ...place }, Resumed)),
      };
    } catch (error) {
      throw error instanceof RequestError ? new ResumeError(error) : error;
    }
  }

  const session = await (spec.session
    ? resume(spec.session.id)
    : request(agent, "session/new", place, Created));
  if (spec.agent.model) await chooseModel(agent, session, spec.agent.model);
  return { id: session.sessionId, isResumable: Boolean(resumeMethod), agentInfo };
}

async function chooseModel(
  agent: ClientContext,
  { sessionId, configOptions }: z.infer<typeof Created>,
  model: string,
): Promise<void> {
  const configId = configOptions?.find(({ category }) => category === "model")?.id;
  try {
    if (configId)
      await agent.request("session/set_config_option", { sessionId, configId, value: model });
    // This method came before config options, and Gemini CLI still uses it.
    else await agent.request("session/set_model", { sessionId, modelId: model });
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
    throw new AgentFault(
      `did not accept the model "${model}". Correct \`model\`, or remove it and choose one in \`args\`.\n${error.message}`,
    );
  }
}
