// Requests that change something. The control token is asked for only when the collector wants it.
import type { ComponentChildren } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { OrdersAnswer } from '../../collector/control/api-types.js';
import { refresh } from '../api/polling.js';
import { type Problem, request } from '../api/request.js';
import { TextField } from '../filters.js';
import { FormDialog } from '../form-dialog.js';
import { controlToken, operatorName } from './operator.js';

export interface Change {
  method: 'POST' | 'DELETE';
  path: string;
  fields?: Record<string, string | number | undefined>;
}

export const NAME_FIELD = { label: 'Your name', maxLength: 100, autocomplete: 'name' };

export function queryOf(fields: Change['fields'] = {}): string {
  const given = Object.entries(fields).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return `?${new URLSearchParams(given)}`;
}

async function send({ method, path, fields }: Change): Promise<Problem | undefined> {
  const token = controlToken.get();
  const signed = { ...fields, by: operatorName.get() || undefined };
  const { problem } = await request(path, {
    method,
    headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) },
    body: JSON.stringify(signed),
  });
  refresh();
  return problem;
}

/** A change is also forbidden when control is off, and then no token would help. */
async function lacksToken(problem: Problem | undefined): Promise<boolean> {
  return problem?.kind === 'forbidden' && (await request<OrdersAnswer>('orders')).answer?.enabled === true;
}

function TokenDialog({ wasRefused, onDone }: { wasRefused: boolean; onDone(isGiven: boolean): void }) {
  const [token, setToken] = useState('');
  const [name, setName] = useState(operatorName.get);
  const isGiven = useRef(false);
  async function keep() {
    controlToken.set(token.trim());
    operatorName.set(name.trim());
    isGiven.current = true;
    return true;
  }
  return (
    <FormDialog
      title="This needs the control token"
      submitLabel="Continue"
      onSubmit={keep}
      onClose={() => onDone(isGiven.current)}
    >
      {wasRefused && (
        <p class="notice warning" role="alert">
          The collector refused that token.
        </p>
      )}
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
        value={token}
        onChange={setToken}
      />
      <TextField {...NAME_FIELD} value={name} onChange={setName} />
    </FormDialog>
  );
}

function explain({ kind, reason }: Problem): string {
  // The request may have arrived and only its answer been lost.
  if (kind === 'disconnected')
    return 'The collector did not answer. Check whether this took effect before you try again.';
  return `Nothing was changed. The collector said: ${reason}`;
}

/** A function that resolves to whether the change was made, and what to draw meanwhile: a prompt or an error. */
export function useChange(): [(change: Change) => Promise<boolean>, ComponentChildren] {
  const [feedback, setFeedback] = useState<ComponentChildren>(null);
  const isBusy = useRef(false);

  const askForToken = () =>
    new Promise<boolean>((resolve) =>
      setFeedback(<TokenDialog key={resolve} wasRefused={controlToken.get() !== ''} onDone={resolve} />),
    );

  async function make(change: Change): Promise<boolean> {
    if (isBusy.current) return false;
    isBusy.current = true;
    let problem = await send(change);
    while ((await lacksToken(problem)) && (await askForToken())) problem = await send(change);
    isBusy.current = false;
    setFeedback(
      problem && (
        <p class="notice warning" role="alert">
          {explain(problem)}
        </p>
      ),
    );
    return !problem;
  }
  return [make, feedback];
}
