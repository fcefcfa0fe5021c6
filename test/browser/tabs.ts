/** Opens the dashboard in Chromium, for the current test. */
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { serve } from "@hono/node-server";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { createApi } from "../../lib/api/app.js";
import type { World } from "../support/world.js";
import { launchChromium } from "./chromium.js";

const dashboardDirectory = fileURLToPath(new URL("../../dist/dashboard", import.meta.url));

export const phone = { viewport: { width: 360, height: 740 } };

export type Tab = ReturnType<typeof tabOf>;

function tabOf(page: Page, url: string) {
  const card = (name: string) => page.getByRole("region", { name, exact: true });
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  return {
    page,
    card,
    button,
    field: (name: string) => page.getByLabel(name, { exact: true }),
    sees: (text: string | RegExp) =>
      page.getByText(text).filter({ visible: true }).first().waitFor(),
    isOn: (name: string | RegExp) => page.getByRole("heading", { level: 1, name }).waitFor(),
    press: (name: string) => button(name).click(),
    follow: (name: string | RegExp) => page.getByRole("link", { name }).first().click(),
    goTo: (route: string) => page.goto(`${url}/#/${route}`),
    /** The next write to a path that matches reaches the server, and its reply is lost. */
    loseReply: (path: string) =>
      interceptWrite(page, path, (route) => route.fetch().then(() => route.abort())),
    /** The next write to a path that matches is held back until `release` is called. */
    async holdRequest(path: string) {
      let release = () => {};
      const released = new Promise<void>((resolve) => {
        release = resolve;
      });
      await interceptWrite(page, path, (route) => released.then(() => route.continue()));
      return release;
    },
  };
}

function interceptWrite(page: Page, path: string, handle: Parameters<Page["route"]>[1]) {
  let isUsed = false;
  return page.route(`**/v1/${path}`, (route, request) => {
    if (isUsed || request.method() === "GET") return route.fallback();
    isUsed = true;
    return handle(route, request);
  });
}

/** Starts one browser for the file. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser.close());

  /** Any script error, breach of the page's policy or request to another origin fails the test. */
  async function open(site: { url: string; token: string }, options: BrowserContextOptions = {}) {
    const context = await browser.newContext({ locale: "en-GB", timezoneId: "UTC", ...options });
    const problems: string[] = [];
    context.on("weberror", (error) => problems.push(error.error().message));
    context.on("console", (line) => {
      if (line.text().includes("Content Security")) problems.push(line.text());
    });
    context.on("request", (request) => {
      if (!request.url().startsWith(site.url)) problems.push(request.url());
    });
    onTestFinished(async () => {
      await context.close();
      expect(problems).toEqual([]);
    });

    const newTab = async () => tabOf(await context.newPage(), site.url);
    const tab = await newTab();
    async function signIn(route = "", token = site.token) {
      await tab.page.goto(`${site.url}/#token=${token}`);
      await tab.isOn("Overview");
      await tab.goTo(route);
    }
    return { ...tab, url: site.url, context, newTab, signIn };
  }

  /** Serves the built dashboard for a control plane in this process. */
  async function openPlane(
    { plane, token }: Pick<World, "plane" | "token">,
    options: BrowserContextOptions = {},
  ) {
    const { fetch } = createApi(plane, { dashboardDirectory });
    const server = serve({ fetch, hostname: "127.0.0.1", port: 0 });
    await once(server, "listening");
    onTestFinished(() => void server.close());
    return open({ url: `http://127.0.0.1:${server.address().port}`, token }, options);
  }

  /** Opens a `World`, in which the test plays the runner, and sets the page's clock to its own. */
  async function openWorld(world: World, options: BrowserContextOptions = {}) {
    const tab = await openPlane(world, options);
    await tab.context.clock.setFixedTime(world.now());
    return tab;
  }

  return { open, openPlane, openWorld };
}
