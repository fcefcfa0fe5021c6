/** Every choice in a simulation comes from here, so a seed replays it. */
export class Random {
  private state: number;
  private minted = 0;

  constructor(seed: number) {
    this.state = Math.imul(seed + 1, 0x2c1b3c6d);
  }

  /** Returns a number in [0, 1), from a Weyl sequence through MurmurHash3's finaliser. */
  readonly next = (): number => {
    this.state = (this.state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };

  /**
   * A UUID's start is random, so that ids sort in no order. Its end is a count, so none repeats.
   */
  readonly uuid = (): string => {
    const front = (0x1000_0000 + Math.floor(this.next() * 0x2fff_ffff)).toString(16);
    return `${front}-0000-4000-8000-${String(++this.minted).padStart(12, "0")}`;
  };

  chance(probability: number): boolean {
    return this.next() < probability;
  }

  /** An integer, with both ends included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  pick<const T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)]!;
  }

  maybe<const T>(probability: number, value: T): T | undefined {
    return this.chance(probability) ? value : undefined;
  }

  weighted<T extends { readonly weight: number }>(choices: readonly T[]): T {
    let left = this.next() * choices.reduce((sum, { weight }) => sum + weight, 0);
    for (const choice of choices) {
      left -= choice.weight;
      if (left < 0) return choice;
    }
    return choices[0]!;
  }
}
