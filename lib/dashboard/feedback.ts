/** Messages about a change's effect, shown above the page until the next change or page. */
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { WakeReport } from "../model/wake.js";

export interface Effect {
  readonly wakes?: WakeReport[];
  readonly replayed?: boolean;
  readonly changed?: boolean;
  readonly interruptedRunId?: string | null;
}

export function feedbackOn({ wakes = [], replayed, changed, interruptedRunId }: Effect): string[] {
  return [
    replayed && "An earlier try had been saved already, so nothing new was. This is what it saved.",
    changed === false && "Nothing changed: it was so already.",
    interruptedRunId === null && "Nothing was interrupted: no run is live.",
    ...wakes.map(({ message }) => message),
  ].flatMap((message) => message || []);
}

/** Shows a reply's feedback on the current page. */
export type ShowFeedback = (effect: Effect) => void;

export const FeedbackContext = createContext<ShowFeedback>(() => undefined);

export function useFeedback(): ShowFeedback {
  return useContext(FeedbackContext);
}
