import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { ShownIncident } from '../../collector/api-types.js';
import { formatDuration } from '../../conventions/format.js';
import { Choice, Field } from '../filters.js';
import { FormDialog } from '../form-dialog.js';
import type { Change, Changer } from './change.js';
import { operatorName } from './operator.js';
import { NameField } from './operator-dialog.js';

export const MINUTE_MS = 60_000;

export interface DialogProps {
  incident: ShownIncident;
  changer: Changer;
  onClose(): void;
}

interface Props extends DialogProps {
  title: string;
  submitLabel: string;
  change: Change;
  children?: ComponentChildren;
}

/** Asks who makes a change and why, and makes it. */
export function ChangeDialog({ incident, changer, change, children, onClose, ...dialog }: Props) {
  const [wasSubmitted, setSubmitted] = useState(false);
  function submit(field: (name: string) => string) {
    operatorName.set(field('name'));
    setSubmitted(true);
    return changer.make({ ...change, fields: { ...change.fields, reason: field('reason') || undefined } });
  }
  function close() {
    changer.cancel();
    onClose();
  }
  return (
    <FormDialog {...dialog} isBusy={changer.pending !== undefined} onSubmit={submit} onClose={close}>
      {incident.status === 'resolved' && (
        <p class="notice info" role="status">
          The incident has resolved since you opened this.
        </p>
      )}
      {children}
      <NameField />
      <Field label="Reason" name="reason" maxLength={200} />
      {wasSubmitted && changer.feedback}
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
