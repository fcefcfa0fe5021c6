import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { IssueSummary } from "../../model/issue.js";
import { oneLine } from "../../model/sanitise.js";
import { once, useLive } from "../live.js";
import { useSettled } from "../settled.js";
import { Field, type FieldProps } from "./fields.js";

const maxSuggestions = 6;

interface Props extends FieldProps {
  /** Takes several identifiers, separated by commas. */
  readonly multiple?: boolean;
}

/** A field for identifiers, which suggests the issues that match what is being typed. */
export function IssuePicker({ value, onChange, multiple, ...field }: Props): VNode {
  const [isOpen, setOpen] = useState(false);
  const [active, setActive] = useState(-1);
  const start = multiple ? value.lastIndexOf(",") + 1 : 0;
  const search = useSettled(value.slice(start).trim());
  const { data } = useLive(
    `${isOpen} ${search}`,
    async (client) =>
      isOpen ? client.listIssues({ search: search || undefined, limit: maxSuggestions }) : null,
    once,
  );
  const items = data?.items ?? [];
  const isChosen = items[0]?.identifier.toLowerCase() === search.toLowerCase();
  const suggestions = isChosen ? [] : items;

  function choose({ identifier }: IssueSummary): void {
    onChange(`${value.slice(0, start)}${start > 0 ? " " : ""}${identifier}`);
    setOpen(false);
    setActive(-1);
  }
  function onKeyDown(event: KeyboardEvent): void {
    const chosen = suggestions[active];
    if (event.key === "Escape") setOpen(false);
    else if (event.key === "Enter" && chosen) choose(chosen);
    else if (event.key === "ArrowUp") setActive(Math.max(-1, active - 1));
    else if (event.key === "ArrowDown") {
      setOpen(true);
      setActive(Math.min(suggestions.length - 1, active + 1));
    } else return;
    event.preventDefault();
  }

  return (
    <Field {...field}>
      {(id) => (
        <div class="picker">
          <input
            id={id}
            role="combobox"
            autocomplete="off"
            aria-expanded={suggestions.length > 0}
            aria-controls={`${id}-list`}
            aria-activedescendant={suggestions[active] && `${id}-${active}`}
            value={value}
            onInput={(event) => {
              onChange(event.currentTarget.value);
              setOpen(true);
              setActive(-1);
            }}
            onClick={() => setOpen(true)}
            onBlur={() => setOpen(false)}
            onKeyDown={onKeyDown}
          />
          <div class="suggestions" hidden={suggestions.length === 0}>
            <div id={`${id}-list`} role="listbox" aria-label="Matching issues">
              {suggestions.map((issue, index) => (
                <div
                  key={issue.id}
                  id={`${id}-${index}`}
                  role="option"
                  tabIndex={-1}
                  aria-selected={index === active}
                  onMouseDown={(event) => {
                    // The field keeps the focus.
                    event.preventDefault();
                    choose(issue);
                  }}
                >
                  <span class="id">{issue.identifier}</span> {oneLine(issue.title)}
                </div>
              ))}
            </div>
            {data?.nextCursor && <small>There are more. Type a word of the title.</small>}
          </div>
        </div>
      )}
    </Field>
  );
}
