import { BaseSequencer, type TestSpecification } from "vitest/node";

const slowest = /\/(simulation|one-folder|crashes|merge-crashes|concurrency)\.test\.ts$/;

/** A fresh clone has no timings to go by, and a slow file that starts last leaves a core idle. */
export class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) =>
      slowest.test(moduleId) ? 0 : moduleId.includes("/e2e/") ? 1 : 2;
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
