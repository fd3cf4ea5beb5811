import { useRef, useState } from 'preact/hooks';
import { TextField } from '../filters.js';
import { FormDialog } from '../form-dialog.js';
import { controlToken, operatorName } from './operator.js';

export const NAME_FIELD = {
  label: 'Your name',
  required: true,
  pattern: '.*\\S.*',
  maxLength: 100,
  autocomplete: 'name',
};

interface Props {
  token: 'known' | 'missing' | 'refused';
  onDone(isGiven: boolean): void;
}

/** Asks who is making a change, and for the control token unless it is known. */
export function OperatorDialog({ token, onDone }: Props) {
  const [typedToken, setTypedToken] = useState('');
  const [name, setName] = useState(operatorName.get);
  const isGiven = useRef(false);
  async function keep() {
    if (token !== 'known') controlToken.set(typedToken.trim());
    operatorName.set(name.trim());
    isGiven.current = true;
    return true;
  }
  return (
    <FormDialog
      title={token === 'known' ? 'Who is making this change?' : 'This needs the control token'}
      submitLabel="Continue"
      onSubmit={keep}
      onClose={() => onDone(isGiven.current)}
    >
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
          <TextField
            label="Control token"
            type="password"
            autocomplete="off"
            pattern="[ -~]+"
            title="Letters, digits and punctuation of ASCII"
            required
            value={typedToken}
            onChange={setTypedToken}
          />
        </>
      )}
      <TextField {...NAME_FIELD} value={name} onChange={setName} />
    </FormDialog>
  );
}
