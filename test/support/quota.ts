import type { World } from "./world.js";

export function refusal(resetAt: number | null = null) {
  return { ending: { outcome: "quota", resetAt, message: "Usage limit reached" } } as const;
}

export async function reopen(world: World) {
  await world.client.reopenAccount("team");
  await world.settle();
}
