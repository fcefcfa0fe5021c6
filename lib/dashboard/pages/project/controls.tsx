/** The control for one setting, with what the API said of it and any conflict. */
import type { VNode } from "preact";
import { useId } from "preact/hooks";
import type { PolicyProblem, PolicyView } from "../../../model/policy.js";
import { hiddenCredentials } from "../../../model/redact-url.js";
import {
  type Editing,
  fieldText,
  hasConflict,
  isEdited,
  type PolicyDraft,
  rebased,
  savedText,
  withText,
} from "./policy-draft.js";
import { defaultOf, inPageWords, nameOf, type Setting, textOf } from "./settings.js";
import { Value } from "./value.js";

export interface FormProps {
  readonly editing: Editing;
  readonly choices: PolicyView["choices"];
  readonly errors: readonly PolicyProblem[];
  /** `key` names the setting or section whose errors the change may have mended. */
  onEdit(key: string, change: (editing: Editing) => PolicyDraft): void;
}

type Props = FormProps & { readonly setting: Setting };

/** Keeps a phone's keyboard from correcting a command or a path. */
export const literal = { autocomplete: "off", autocapitalize: "off", spellcheck: false } as const;

export function Control(props: Props): VNode {
  const { editing, setting } = props;
  const isWide = setting.kind === "command" || setting.kind === "choice";
  return (
    <div class={isWide ? "setting wide" : "setting"} data-edited={isEdited(editing, setting)}>
      {setting.kind === "choice" ? <Choice {...props} /> : <Text {...props} />}
      {hasConflict(editing, setting) && <Conflict {...props} />}
    </div>
  );
}

export function errorOf(errors: readonly PolicyProblem[], key: string): string {
  const own = errors.filter(({ setting }) => setting === key);
  return own.map(({ message }) => inPageWords(message).replace(/\.?$/, ".")).join(" ");
}

export function FieldError(props: { id: string; label: string; error: string }): VNode | null {
  return props.error ? (
    <p id={props.id} class="field-error bad">
      {props.label}: {props.error}
    </p>
  ) : null;
}

function Text({ editing, errors, onEdit, setting }: Props): VNode {
  const { key, label, kind, hint, unset } = setting;
  const id = useId();
  const [value, error] = [fieldText(editing, setting), errorOf(errors, key)];
  const common = {
    ...{ ...literal, id, value },
    placeholder: textOf(defaultOf(setting)) || unset,
    "aria-invalid": error !== "",
    "aria-describedby": `${id}-error ${id}-hint`,
    onInput({ currentTarget }: { currentTarget: { value: string } }): void {
      onEdit(key, (latest) => withText(latest, setting, currentTarget.value));
    },
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {kind === "command" || kind === "list" ? (
        <textarea rows={Math.min(value.split("\n").length, 12)} {...common} />
      ) : (
        <input inputMode={kind === "number" ? "numeric" : undefined} {...common} />
      )}
      <FieldError id={`${id}-error`} {...{ label, error }} />
      <small id={`${id}-hint`}>
        {hint}
        {value.includes(hiddenCredentials) &&
          ` ${hiddenCredentials} stands for a URL's credentials. Leave it in to keep them.`}
      </small>
    </div>
  );
}

function Choice({ editing, choices, errors, onEdit, setting }: Props): VNode {
  const { key, label } = setting;
  const id = useId();
  const [chosen, error] = [fieldText(editing, setting), errorOf(errors, key)];
  const options = (choices[key] ?? []).map(({ value, effect }) => ({
    text: textOf(value),
    effect,
  }));
  if (!options.some(({ text }) => text === chosen))
    options.push({ text: chosen, effect: "It is no longer in the config." });
  return (
    <div
      class="field"
      role="radiogroup"
      aria-labelledby={id}
      aria-invalid={error !== ""}
      aria-describedby={`${id}-error`}
    >
      <span id={id} class="label">
        {label}
      </span>
      <div class="options">
        {options.map(({ text, effect }, index) => (
          <label key={text} class="option">
            <input
              type="radio"
              name={id}
              checked={text === chosen}
              aria-label={nameOf(setting, text)}
              aria-describedby={`${id}-${index}`}
              onChange={() => onEdit(key, (latest) => withText(latest, setting, text))}
            />
            <strong>{nameOf(setting, text)}</strong>
            <small id={`${id}-${index}`}>{inPageWords(effect)}</small>
          </label>
        ))}
      </div>
      <FieldError id={`${id}-error`} {...{ label, error }} />
    </div>
  );
}

function Conflict({ editing, onEdit, setting }: Props): VNode {
  const theirs = savedText(editing.saved, setting);
  const settle = (change: (latest: Editing) => PolicyDraft) => () => onEdit(setting.key, change);
  return (
    <div class="banner warn conflict" role="alert">
      <strong>While you were editing, “{setting.label}” was saved as:</strong>
      <Value setting={setting} text={theirs} />
      <div class="actions">
        <button type="button" onClick={settle((latest) => rebased(latest, setting))}>
          Keep mine
        </button>
        <button type="button" onClick={settle((latest) => withText(latest, setting, theirs))}>
          Take theirs
        </button>
      </div>
    </div>
  );
}
