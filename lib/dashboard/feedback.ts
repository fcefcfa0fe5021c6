/** What an action did, shown above the page until the next action or page. */
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { WakeReport } from "../model/wake.js";

/** The fields of a reply that say what its call did. */
export interface Effect {
  readonly wakes?: WakeReport[];
  readonly replayed?: boolean;
  readonly changed?: boolean;
  readonly interruptedRunId?: string | null;
  readonly advice?: string;
}

export interface Feedback {
  readonly messages: string[];
  /** Something is not as the person may have expected. */
  readonly isWarning: boolean;
}

/** `done` says what was asked for, and is left out if the reply says that nothing changed. */
export function feedbackOn(effect: Effect, done?: string): Feedback {
  const { wakes = [], replayed, changed, interruptedRunId, advice } = effect;
  const warnings = [
    replayed && "An earlier try had been saved already, so this one added nothing.",
    changed === false && "Nothing changed: it was so already.",
    interruptedRunId === null && "Nothing was interrupted: no run is live.",
    advice,
  ];
  const messages = [changed !== false && done, ...warnings, ...wakes.map(({ message }) => message)];
  return {
    messages: messages.flatMap((message) => message || []),
    isWarning: warnings.some(Boolean) || wakes.some(({ woken }) => !woken),
  };
}

/** Shows a reply's feedback on the current page. */
export type ShowFeedback = (effect: Effect, done?: string) => void;

export const FeedbackContext = createContext<ShowFeedback>(() => undefined);

export function useFeedback(): ShowFeedback {
  return useContext(FeedbackContext);
}
