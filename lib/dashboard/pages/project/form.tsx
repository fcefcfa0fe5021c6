/** The sections of the policy's form. */
import type { VNode } from "preact";
import { useId, useState } from "preact/hooks";
import { Name } from "../../../model/fields.js";
import { Card } from "../../parts/layout.js";
import { Control, errorOf, FieldError, type FormProps, literal } from "./controls.js";
import { isOn, keysIn, withSwitch } from "./policy-draft.js";
import {
  type Section,
  serviceSection,
  servicesIn,
  stageSections,
  workspaceSections,
} from "./settings.js";

export function PolicyFields(props: FormProps): VNode {
  const card = (section: Section): VNode => (
    <Card key={section.title} title={section.title}>
      <SectionFields {...props} section={section} />
    </Card>
  );
  return (
    <>
      {workspaceSections.map(card)}
      <Card title="Services">
        {servicesIn(keysIn(props.editing)).map((name) => (
          <SectionFields key={name} {...props} section={serviceSection(name)} />
        ))}
        <NewService {...props} />
      </Card>
      {stageSections.map(card)}
    </>
  );
}

function SectionFields({ section, ...props }: FormProps & { readonly section: Section }): VNode {
  const { title, about, optional, settings } = section;
  const id = useId();
  const on = isOn(props.editing, section);
  const error = optional ? errorOf(props.errors, optional.key) : "";
  const note = on ? about : optional?.whenOff;
  return (
    <div class="settings">
      {(optional || note) && (
        <div class="wide">
          {optional && (
            <label class="switch">
              <input
                type="checkbox"
                checked={on}
                aria-invalid={error !== ""}
                aria-describedby={id}
                onChange={() =>
                  props.onEdit(optional.key, (latest) => withSwitch(latest, section, !on))
                }
              />
              {optional.label}
            </label>
          )}
          {note && <p class="faint">{note}</p>}
          <FieldError id={id} label={title} error={error} />
        </div>
      )}
      {on && settings.map((setting) => <Control key={setting.key} {...props} setting={setting} />)}
    </div>
  );
}

function NewService({ editing, onEdit }: FormProps): VNode {
  const id = useId();
  const [error, setError] = useState("");
  function add(event: Event): void {
    event.preventDefault();
    const name = editing.draft.newService.trim();
    const isTaken = servicesIn(keysIn(editing)).includes(name);
    const problem = isTaken ? "is in use" : Name.safeParse(name).error?.issues[0]?.message;
    setError(problem ? `${problem}.` : "");
    if (!problem)
      onEdit("", (latest) => ({
        ...withSwitch(latest, serviceSection(name), true),
        newService: "",
      }));
  }
  return (
    <div class="settings">
      <div class="field">
        <label for={id}>Name of a new service</label>
        <div class="with-button">
          <input
            {...literal}
            id={id}
            value={editing.draft.newService}
            aria-invalid={error !== ""}
            aria-describedby={`${id}-error`}
            onKeyDown={(event) => event.key === "Enter" && add(event)}
            onInput={({ currentTarget: { value } }) => {
              setError("");
              onEdit("", ({ draft }) => ({ ...draft, newService: value }));
            }}
          />
          <button type="button" onClick={add}>
            Add service
          </button>
        </div>
        <FieldError id={`${id}-error`} label="The name" error={error} />
        <small>A server that each run has to itself, such as the app or its database.</small>
      </div>
    </div>
  );
}
