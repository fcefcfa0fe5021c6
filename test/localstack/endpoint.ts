import { startMoto } from "../support/emulators-moto.js";

/** Points the suites at `AWS_ENDPOINT_URL`, or without one at a moto that lasts for this run. */
export default async function setUp() {
  const given = process.env.AWS_ENDPOINT_URL;
  const moto = given ? undefined : await startMoto();
  const url = given || moto?.url;
  console.log(`Testing against ${moto ? "moto" : "AWS_ENDPOINT_URL"} at ${url}`);
  process.env.AWS_ENDPOINT_URL = url;
  // `npm test` must not follow an AWS_ENDPOINT_URL that happens to be set, so suites read this.
  process.env.WAKELOCK_TEST_AWS_ENDPOINT = url;
  return () => moto?.close();
}
