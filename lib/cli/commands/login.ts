import { Option } from "commander";
import { type CliCommand, jsonOption } from "../command.js";

export function register(program: CliCommand): void {
  const forStack = (flags: string, description: string): Option =>
    new Option(flags, description).conflicts("token").helpGroup("With AWS credentials:");
  program
    .command("login")
    .description("save the URL and token that other commands use")
    .option("--url <url>", "the API; with --stack, only if it has a domain of its own")
    .option("--token <token>", "a token that you were given, or - to read it from standard input")
    .addOption(forStack("--stack <name>", "make an admin token for this CloudFormation stack"))
    .addOption(forStack("--name <name>", "the new token's name (default: your user name)"))
    .addOption(forStack("--region <region>", "the stack's region (default: AWS_REGION)"))
    .addOption(forStack("--profile <profile>", "the AWS profile (default: AWS_PROFILE)"))
    .option(...jsonOption)
    .examples(
      "wakelock login --stack Wakelock",
      "wakelock login --url https://wakelock.example.com --token - < token.txt",
    )
    .action(async (options) => (await import("../actions/login.js")).login(options));
}
