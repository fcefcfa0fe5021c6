/** Which of an environment's hosts a run goes to. Hosts that share a volume count as one. */
import { minuteMs } from "../model/duration.js";
import type { Home } from "../model/stored/issue.js";
import type { RunnerVolume } from "../model/stored/resources.js";

/** How long a run waits for a host that has no runner, before it goes to another. */
export const hostGraceMs = 10 * minuteMs;

export interface HostFacts {
  readonly now: number;
  /** The runners that could start the run now. */
  readonly able: readonly { readonly host: string; readonly site: RunnerVolume }[];
  /** The volumes of all runners, also those that are draining, too old or short of something. */
  readonly present: readonly string[];
  /** The volume of each live run in the environment. */
  readonly busy: readonly (string | undefined)[];
  /** The volume outside which the run must never start. */
  readonly required: string | undefined;
  /** Where the run's files are, best first. */
  readonly homes: readonly Home[];
  /** Whether a home that has no runner may get one again. */
  mayReturn(home: Home): boolean;
  readonly awaySince: number | undefined;
}

export interface HostChoice {
  /** The volumes that the run may use, with the most room first. If there are none, it waits. */
  readonly sites: readonly RunnerVolume[];
  /** The one volume that it waits for. */
  readonly awaited?: string;
  /** When the run first found that its home had no runner, and that another host had one. */
  readonly awaySince?: number;
}

export function chooseHosts(facts: HostFacts): HostChoice {
  const { now, present, required } = facts;
  const sites = sitesOf(facts.able);
  const only = (volume: string): HostChoice => {
    const site = sites.find((each) => each.volume === volume);
    return site ? { sites: [site] } : { sites: [], awaited: volume };
  };
  if (required !== undefined) return only(required);
  if (sites.length === 0) return { sites };

  let awaySince: number | undefined;
  for (const home of facts.homes) {
    if (present.includes(home.volume)) return { ...only(home.volume), awaySince };
    if (!facts.mayReturn(home)) continue;
    awaySince = facts.awaySince ?? now;
    if (now < awaySince + hostGraceMs) return { ...only(home.volume), awaySince };
  }
  return { sites: byRoom(sites, facts), awaySince };
}

/** One site for each volume. The order is fixed, so that managed directories stay where they are. */
function sitesOf(runners: HostFacts["able"]): RunnerVolume[] {
  const name = ({ volume, root }: RunnerVolume): string => `${volume}:${root}`;
  return runners
    .map(({ site }) => site)
    .sort((a, b) => (name(a) < name(b) ? -1 : 1))
    .filter((site, index, all) => site.volume !== all[index - 1]?.volume);
}

/** Sorts by live runs for each machine, so that a volume with two machines gets twice the work. */
function byRoom(sites: readonly RunnerVolume[], { able, busy }: HostFacts): RunnerVolume[] {
  const loadOf = ({ volume }: RunnerVolume): number => {
    const machines = able.filter(({ site }) => site.volume === volume).map(({ host }) => host);
    return busy.filter((each) => each === volume).length / new Set(machines).size;
  };
  return sites
    .map((site) => ({ site, load: loadOf(site) }))
    .sort((a, b) => a.load - b.load)
    .map(({ site }) => site);
}
