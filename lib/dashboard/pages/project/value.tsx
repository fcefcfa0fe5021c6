import type { VNode } from "preact";
import { revealControls } from "../../../model/sanitise.js";
import { nameOf, type Setting } from "./settings.js";

/** A setting's value: typed text as it is, and a choice or an empty value in words. */
export function Value({ setting, text }: { readonly setting: Setting; text: string }): VNode {
  return text === "" || setting.kind === "choice" ? (
    <span>{nameOf(setting, text)}</span>
  ) : (
    <code class="literal">{revealControls(text)}</code>
  );
}
