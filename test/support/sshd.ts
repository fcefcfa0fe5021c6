/** A real sshd on loopback, with keys of its own, behind a link that a test can cut. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { sshdPath } from "./tools.js";
import { until } from "./until.js";

const cli = fileURLToPath(new URL("../../dist/lib/cli/main.js", import.meta.url));

async function listen(onConnection?: (socket: Socket) => void) {
  const server = createServer(onConnection).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { server, port: (server.address() as AddressInfo).port };
}

export async function startSshd() {
  const folder = mkdtempSync(join(tmpdir(), "wakelock-sshd-"));
  const file = (name: string) => join(folder, name);
  for (const key of ["host", "user"]) {
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file(key)]);
  }
  writeFileSync(file("known_hosts"), `test-host ${readFileSync(file("host.pub"))}`);
  // As root it needs this, and only the system's own service would have made it.
  if (process.getuid?.() === 0) mkdirSync("/run/sshd", { recursive: true });

  const spare = await listen();
  await once(spare.server.close(), "close");
  const settings = [
    `ListenAddress 127.0.0.1:${spare.port}`,
    `HostKey ${file("host")}`,
    `AuthorizedKeysFile ${file("user.pub")}`,
    `SetEnv HOME=${folder}`,
    ...["PidFile none", "StrictModes no", "UsePAM no", "PermitUserRC no"],
    ...["PasswordAuthentication no", "KbdInteractiveAuthentication no"],
  ];
  writeFileSync(file("sshd_config"), `${settings.join("\n")}\n`);
  const sshd = spawn(sshdPath!, ["-D", "-e", "-f", file("sshd_config")]);
  const exit = once(sshd, "exit");
  let output = "";
  sshd.stderr.on("data", (chunk) => {
    output += chunk;
  });
  await until("sshd to listen", () => {
    if (sshd.exitCode !== null) throw new Error(`sshd did not start: ${output}`);
    return output.includes("Server listening");
  });

  const sockets = new Set<Socket>();
  let isCut = false;
  const link = await listen((near) => {
    if (isCut) return void near.destroy();
    const far = connect(spare.port, "127.0.0.1");
    near.pipe(far).pipe(near);
    for (const socket of [near, far]) {
      sockets.add(socket.on("error", () => socket.destroy()));
      socket.on("close", () => [near, far].map((end) => end.destroy()));
    }
  });

  function cut() {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  }
  const options = [
    ...["IdentitiesOnly=yes", "IdentityAgent=none", "HostKeyAlias=test-host"],
    ...[`UserKnownHostsFile=${file("known_hosts")}`, "GlobalKnownHostsFile=/dev/null"],
  ];
  return {
    /** The config of an environment on this host. */
    environment: {
      kind: "ssh" as const,
      host: "127.0.0.1",
      sshArgs: [
        ...["-F", "/dev/null", "-p", `${link.port}`, "-i", file("user")],
        ...options.flatMap((option) => ["-o", option]),
      ],
      remoteCommand: [process.execPath, cli],
      remoteData: "~/the runner's data",
    },
    remoteData: file("the runner's data"),
    /** Drops every connection, and refuses new ones until `mend`. */
    cut,
    mend() {
      isCut = false;
    },
    async close() {
      cut();
      link.server.close();
      sshd.kill();
      await exit;
      rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}
