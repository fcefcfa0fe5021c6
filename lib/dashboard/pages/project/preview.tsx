/** What a dry run says that an edit would change. */
import type { VNode } from "preact";
import type { PolicyChange, PolicyReply } from "../../../model/policy.js";
import { Card } from "../../parts/layout.js";
import { Prose } from "../../parts/prose.js";
import { type Editing, isOn, isSavedOn, keysIn } from "./policy-draft.js";
import { inPageWords, sectionsFor, settingOf, textOf } from "./settings.js";
import { Value } from "./value.js";

interface Props {
  readonly editing: Editing;
  readonly reply: PolicyReply;
}

export function Preview({ editing, reply: { changes, warnings, notes } }: Props): VNode {
  const sections = sectionsFor(keysIn(editing));
  return (
    <>
      <Card title="Changes">
        {sections.map((section) => {
          const own = changes.filter(({ setting }) =>
            section.settings.some(({ key }) => key === setting),
          );
          if (own.length === 0) return null;
          const on = isOn(editing, section);
          const isSwitched = on !== isSavedOn(editing.saved, section);
          return (
            <div key={section.title}>
              <h3 class="subheading">
                {section.title}
                {isSwitched && (on ? " is turned on" : " is turned off")}
              </h3>
              {!on && <p class="entry">{section.optional?.whenOff}</p>}
              {own.map((change) => (
                <Change key={change.setting} {...change} effect={on ? change.effect : null} />
              ))}
            </div>
          );
        })}
      </Card>
      {warnings.map(({ setting, message }) => (
        <p key={setting + message} class="banner warn">
          {settingOf(setting).label || "This project"}: {inPageWords(message)}
        </p>
      ))}
      {notes.map((note) => (
        <div key={note} class="banner plain">
          <Prose text={note} />
        </div>
      ))}
    </>
  );
}

function Change({ setting: key, before, after, effect }: PolicyChange): VNode {
  const setting = settingOf(key);
  const side = (kind: string, sign: string, word: string, text: string): VNode => (
    <div class={`diff-line ${kind}`}>
      <span class="sign" role="img" aria-label={word}>
        {sign}
      </span>
      <Value {...{ setting, text }} />
    </div>
  );
  return (
    <div class="entry">
      <strong>{setting.label}</strong>
      <div class="sides">
        {before !== null && side("removed", "−", "From", textOf(before))}
        {after !== null && side("added", "+", "To", textOf(after))}
      </div>
      {textOf(before) === textOf(after) && <small>Only the hidden credentials change.</small>}
      {effect && <small>{inPageWords(effect)}</small>}
    </div>
  );
}
