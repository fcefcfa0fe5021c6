/** What a config's checks need to know of each adapter. `lib/runner/adapters/` has the rest. */

interface AdapterKind {
  /** Null if the adapter's name is its default command. Otherwise an agent must give a command. */
  readonly exampleCommand: string | null;
  /** Which of an agent's settings the adapter puts into effect. */
  readonly enforces: Readonly<Record<"model" | "maxTurns" | "permissions", boolean>>;
}

export const adapterKinds = {
  claude: { exampleCommand: null, enforces: { model: true, maxTurns: true, permissions: true } },
  codex: { exampleCommand: null, enforces: { model: true, maxTurns: true, permissions: true } },
  process: {
    exampleCommand: "[npm, run, lint]",
    enforces: { model: false, maxTurns: false, permissions: false },
  },
} satisfies Record<string, AdapterKind>;
