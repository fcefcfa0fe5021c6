import { join } from "node:path";
import { createRepository, git } from "../../support/scratch.js";

/** Makes `root/app` a checkout whose `origin` is a bare repository, which the mock then watches. */
export function createCheckout(root: string, github: { remote: string }) {
  github.remote = join(root, "remote.git");
  git(root, "init", "--bare", "--initial-branch=main", github.remote);
  const checkout = createRepository(join(root, "app"));
  git(checkout, "remote", "add", "origin", github.remote);
  git(checkout, "push", "origin", "main");
  return checkout;
}
