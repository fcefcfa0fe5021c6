/** What a checker yields: each promise that it finds broken, and how. */
export type Findings = Generator<[rule: string, message: string]>;
