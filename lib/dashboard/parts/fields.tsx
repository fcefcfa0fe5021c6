import type { ComponentChildren, VNode } from "preact";
import { useId } from "preact/hooks";
import { labelOf } from "../labels.js";

/** The props that bind a field to its state. */
export type Binding = Pick<FieldProps, "value" | "onChange">;

export interface FieldProps {
  readonly label: string;
  readonly value: string;
  readonly hint?: ComponentChildren;
  onChange(value: string): void;
}

/** An option is a value, or a value and its label. */
export type Option = string | readonly [value: string, label: string];

export function Field({
  label,
  hint,
  children,
}: Omit<FieldProps, "value" | "onChange"> & { children(id: string): VNode }): VNode {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children(id)}
      {hint && <small>{hint}</small>}
    </div>
  );
}

export function Select({
  value,
  onChange,
  options,
  ...field
}: FieldProps & { readonly options: readonly Option[] }): VNode {
  const pairs = options.map((option) =>
    typeof option === "string" ? [option, labelOf(option)] : option,
  );
  // A name may have left the config since it was chosen.
  if (!pairs.some(([each]) => each === value)) pairs.push([value, value]);
  return (
    <Field {...field}>
      {(id) => (
        <select id={id} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
          {pairs.map(([each, label]) => (
            <option key={each} value={each}>
              {label}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

/** Options for a list of names. Unlike plain options, they keep their underscores. */
export function names(items: readonly { id: string }[], none: string): Option[] {
  return [["", none], ...items.map(({ id }) => [id, id] as const)];
}

interface TextProps extends FieldProps {
  readonly required?: boolean;
  readonly secret?: boolean;
  readonly placeholder?: string;
  /** Makes it a text area. */
  readonly rows?: number;
}

export function TextField({
  value,
  onChange,
  required,
  secret,
  placeholder,
  rows,
  ...field
}: TextProps): VNode {
  const onInput = (event: { currentTarget: { value: string } }): void =>
    onChange(event.currentTarget.value);
  const common = { value, required, placeholder, onInput };
  return (
    <Field {...field}>
      {(id) => {
        if (rows) return <textarea id={id} rows={rows} {...common} />;
        return secret ? (
          <input id={id} type="password" {...common} />
        ) : (
          <input id={id} autocomplete="off" {...common} />
        );
      }}
    </Field>
  );
}

export function onSubmit(handle: () => unknown): (event: Event) => void {
  return (event) => {
    event.preventDefault();
    void handle();
  };
}
