// The fields of filters and dialogs.
import type { ComponentChildren, InputHTMLAttributes } from 'preact';
import { useState } from 'preact/hooks';
import { splitHash } from './routes.js';

/**
 * A filter's value. It is kept in the address, so that it survives a reload and goes with a shared link.
 * With `options`, a value that is not among them reads as `initial`.
 */
export function useFilter<Value extends string = string>(
  name: string,
  options?: Record<Value, unknown>,
  initial = '' as NoInfer<Value>,
): [Value, (value: Value) => void] {
  const [value, setValue] = useState(() => {
    const given = splitHash(location.hash).filters.get(name);
    return given !== null && (!options || Object.hasOwn(options, given)) ? (given as Value) : initial;
  });
  function keep(next: Value) {
    setValue(next);
    const { path, filters } = splitHash(location.hash);
    if (next === initial) filters.delete(name);
    else filters.set(name, next);
    history.replaceState(history.state, '', filters.size > 0 ? `${path}?${filters}` : path);
  }
  return [value, keep];
}

interface Control<Value> {
  label: string;
  value: Value;
  onChange(value: NoInfer<Value>): void;
}

export function Filters({ shown, children }: { shown?: string; children: ComponentChildren }) {
  return (
    <div class="filters">
      {children}
      <p class="hint" role="status">
        {shown}
      </p>
    </div>
  );
}

/** `options` has each option's text, by its value. */
export function Choice<Value extends string>(
  props: Control<Value> & { options: Record<NoInfer<Value>, string> },
) {
  return (
    <label class="field">
      {props.label}
      <select value={props.value} onChange={(event) => props.onChange(event.currentTarget.value as Value)}>
        {Object.entries<string>(props.options).map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Field({ label, ...input }: { label: string } & InputHTMLAttributes<HTMLInputElement>) {
  return (
    <label class="field">
      {label}
      <input {...(input as object)} />
    </label>
  );
}

export function TextField({ label, value, onChange }: Control<string>) {
  return <Field label={label} value={value} onInput={(event) => onChange(event.currentTarget.value)} />;
}

/** Whether every word of `query` is somewhere in `texts`, in any letter case. */
export function matches(query: string, ...texts: string[]): boolean {
  const text = texts.join('\n').toLowerCase();
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}
