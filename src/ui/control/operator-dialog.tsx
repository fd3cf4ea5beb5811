import { Field } from '../filters.js';
import { FormDialog } from '../form-dialog.js';
import { controlToken, operatorName } from './operator.js';

export function NameField() {
  const rules = { required: true, pattern: '.*\\S.*', maxLength: 100 };
  return (
    <Field label="Your name" name="name" autocomplete="name" defaultValue={operatorName.get()} {...rules} />
  );
}

interface Props {
  token: 'known' | 'missing' | 'refused';
  onDone(isGiven: boolean): void;
}

/** Asks who is making a change, and for the control token unless it is known. */
export function OperatorDialog({ token, onDone }: Props) {
  function keep(field: (name: string) => string) {
    if (token !== 'known') controlToken.set(field('token'));
    operatorName.set(field('name'));
    return true;
  }
  const title = token === 'known' ? 'Who is making this change?' : 'This needs the control token';
  return (
    <FormDialog title={title} submitLabel="Continue" onSubmit={keep} onClose={onDone}>
      {token === 'refused' && (
        <p class="notice warning" role="alert">
          The collector refused that token.
        </p>
      )}
      {token === 'known' ? (
        <p class="hint">Your name goes into the timeline and the audit. This browser asks only once.</p>
      ) : (
        <>
          <p class="hint">
            It is the collector's <code>STORMGAUGE_CONTROL_TOKEN</code>. This tab keeps it until you close it.
          </p>
          <Field
            name="token"
            label="Control token"
            type="password"
            autocomplete="off"
            pattern="[ -~]+"
            title="Letters, digits and punctuation of ASCII"
            required
          />
        </>
      )}
      <NameField />
    </FormDialog>
  );
}
