import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { formatDuration } from '../../conventions/format.js';
import { Choice, TextField } from '../filters.js';
import { FormDialog } from '../form-dialog.js';
import { type Change, NAME_FIELD, useChange } from './change.js';
import { operatorName } from './operator.js';

export const MINUTE_MS = 60_000;

interface Props {
  title: string;
  submitLabel: string;
  change: Change;
  onClose(): void;
  children?: ComponentChildren;
}

/** Asks who makes a change and why, and makes it. */
export function ChangeDialog({ change, children, ...dialog }: Props) {
  const [name, setName] = useState(operatorName.get);
  const [reason, setReason] = useState('');
  const [make, feedback] = useChange();
  function submit() {
    operatorName.set(name.trim());
    return make({ ...change, fields: { ...change.fields, reason: reason.trim() || undefined } });
  }
  return (
    <FormDialog {...dialog} onSubmit={submit}>
      {children}
      <TextField {...NAME_FIELD} value={name} onChange={setName} />
      <TextField label="Reason" maxLength={200} value={reason} onChange={setReason} />
      {feedback}
    </FormDialog>
  );
}

export function DurationChoice(props: { minutes: number[]; valueMs: number; onChange(ms: number): void }) {
  const options = props.minutes.map((minutes) => [minutes * MINUTE_MS, formatDuration(minutes * MINUTE_MS)]);
  return (
    <Choice
      label="For"
      options={Object.fromEntries(options)}
      value={String(props.valueMs)}
      onChange={(value) => props.onChange(Number(value))}
    />
  );
}
