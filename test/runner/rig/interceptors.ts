/** Ways in which a call to the fake plane can go wrong. */
import { type Interceptor, unavailable } from "./fake-plane.js";

export const down: Interceptor = () => Promise.reject(unavailable());
export const replyLost: Interceptor = (perform) =>
  perform().then(() => Promise.reject(unavailable()));

/** The next call takes effect at once, but its reply comes only when the test lets it. */
export function holdReply(intercept: { sync?: Interceptor }) {
  let deliver = (): void => undefined;
  const held = new Promise<void>((resolve) => {
    deliver = resolve;
  });
  intercept.sync = async (perform) => {
    intercept.sync = undefined;
    const reply = await perform();
    await held;
    return reply;
  };
  return deliver;
}
