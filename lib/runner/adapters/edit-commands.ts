const gitCommands = "add commit diff log merge mv restore rm show status".split(" ");

/** The commands that `permissions: edit` allows, besides those that only read. */
export const editCommands = ["wakelock", ...gitCommands.map((command) => `git ${command}`)];
