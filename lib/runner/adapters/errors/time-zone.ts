import type { Zone } from "luxon";
import { chrono, luxon } from "./date-libraries.js";
import { anyOf, sequence } from "./patterns.js";

const regions = new Map([
  ["e", "America/New_York"],
  ["c", "America/Chicago"],
  ["m", "America/Denver"],
  ["p", "America/Los_Angeles"],
]);

const northAmerican = anyOf(
  /^([ecmp])t$/,
  /^(?:US\/)?(?=eastern|central|mountain|pacific)(.)[a-z]+(?: (?:standard|daylight))?(?: time)?$/,
);

const area = anyOf(
  /Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia/,
  /Brazil|Canada|Etc|Europe|Indian|Pacific|US/,
);

/** The ways to name a zone, most exact first. Short names count only next to a time or date. */
const spellings = [
  new RegExp(sequence(/\b/, area, /(?:\/[\w+-]*\w){1,2}/), "gi"),
  /\b(?:UTC|GMT) ?[+-] ?\d{1,2}(?::?\d\d)?\b/gi,
  /(?<=(?::\d\d(?:\.\d+)?|\d ?[ap]\.?m\.?) ?\(?)(?:[+-]\d\d(?::?\d\d)?(?![\w:-])|Z\b)/gi,
  new RegExp(
    sequence(
      /(?<!australian )\b(?:eastern|central|mountain|pacific)(?: standard| daylight)?/,
      / time\b|(?=[).,]|$)/,
    ),
    "gi",
  ),
  /\b(?!Local|Coordinated|Universal|Greenwich|Mean)(?:[A-Z][a-z]+ )+Time\b/g,
  new RegExp(
    sequence(
      /(?<=(?:\d|[aApP]\.?[mM]\.?|noon|midnight),? ?[([]?)/,
      /(?![AP]M)(?:[A-Z]{2,5}|utc|gmt|[ecmp][sd]?t)\b/,
    ),
    "g",
  ),
  /(?<=\()[A-Z][\w/+-]+(?=\))/g,
];

function zoneNamed(name: string): Zone | undefined {
  const offset = /^(?:UTC|GMT)? ?([+-]) ?(\d{1,2}):?(\d\d)?$/i.exec(name);
  if (offset) {
    const minutes = Number(offset[2]) * 60 + Number(offset[3] ?? 0);
    return luxon().FixedOffsetZone.instance(offset[1] === "-" ? -minutes : minutes);
  }
  if (/^z$/i.test(name)) return luxon().FixedOffsetZone.utcInstance;
  const region = northAmerican.exec(name);
  const city = regions.get((region?.[1] ?? region?.[2] ?? "").toLowerCase());
  if (city) return luxon().IANAZone.create(city);
  // Abbreviations are tried before the zone database, which reads BST as Bangladesh.
  const minutes = /^[a-z]{2,5}$/i.test(name)
    ? chrono().parse(`12:00 ${name}`)[0]?.start.get("timezoneOffset")
    : null;
  if (typeof minutes === "number") return luxon().FixedOffsetZone.instance(minutes);
  return luxon().IANAZone.isValidZone(name) ? luxon().IANAZone.create(name) : undefined;
}

/**
 * The zone that `text` names, and the text without it. With none it is UTC, in which the CLIs
 * run. Null if it names a zone that is not known.
 */
export function takeZone(text: string): { zone: Zone; rest: string } | null {
  for (const spelling of spellings) {
    for (const { 0: name, index } of text.matchAll(spelling)) {
      const zone = zoneNamed(name);
      if (zone) return { zone, rest: `${text.slice(0, index)} ${text.slice(index + name.length)}` };
      if (/\/| Time$/.test(name)) return null;
    }
  }
  return { zone: luxon().FixedOffsetZone.utcInstance, rest: text };
}
