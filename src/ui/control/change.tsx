// Requests that change something: an order, a silence, an acknowledgement, or the end of one.
import type { ComponentChildren } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { ChangeReceipt } from '../../collector/control/api-types.js';
import { refresh, useTrouble } from '../api/polling.js';
import { type ApiResult, type Problem, request } from '../api/request.js';
import { encoded } from '../routes.js';
import { useOverview } from '../status.js';
import { controlToken, operatorName } from './operator.js';
import { OperatorDialog } from './operator-dialog.js';

/** Longer than a poll's timeout. Giving up would not stop the change, and only the answer says whether it was made. */
const TIMEOUT_MS = 30_000;
/**
 * The "did not answer" notice goes once the page has been live this long: by then the lists show whether the
 * change was made.
 */
const CAUGHT_UP_MS = 3000;

export interface Change {
  method: 'POST' | 'DELETE';
  path: string;
  fields?: Record<string, string | number | undefined>;
}

type ChangeResult = ApiResult<ChangeReceipt & { id?: string }>;

async function send({ method, path, fields }: Change): Promise<ChangeResult> {
  const token = controlToken.get();
  const outcome: ChangeResult = await request(path, {
    method,
    headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) },
    body: JSON.stringify({ ...fields, by: operatorName.get() || undefined }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  refresh();
  // A 404 for a DELETE means that someone else ended it first, so it counts as done.
  return method === 'DELETE' && outcome.problem?.kind === 'not-found' ? { answer: {} } : outcome;
}

interface Notice {
  text: string;
  tone: 'warning' | 'info';
  isUnanswered?: boolean;
}

function explain({ kind, reason }: Problem): Notice {
  if (kind !== 'disconnected')
    return { tone: 'warning', text: `Nothing was changed. The collector said: ${reason}` };
  const text = 'The collector did not answer. Check whether this took effect. Trying again does no harm.';
  return { tone: 'warning', text, isUnanswered: true };
}

function noticeOf({ unsaved, repeated }: ChangeReceipt): Notice | undefined {
  if (unsaved) return { tone: 'warning', text: unsaved };
  return repeated && { tone: 'info', text: 'The same was there already, so there is still only one.' };
}

/**
 * A request that has left cannot be recalled, and a slow collector carries it out late. So cancelling waits for its
 * answer, and then undoes the order or silence that it made.
 */
async function takeBack({ path }: Change, sent: Promise<ChangeResult>): Promise<Notice> {
  const { answer, problem } = await sent;
  if (problem && problem.kind !== 'disconnected') return { tone: 'info', text: 'Cancelled.' };
  if (answer?.id && !answer.repeated) {
    const fields = { reason: 'cancelled' };
    const undone = await send({ method: 'DELETE', path: `${path}/${encoded(answer.id)}`, fields });
    if (undone.answer)
      return { tone: 'info', text: 'Cancelled. It had reached the collector, and was undone.' };
  } else if (answer) return { tone: 'warning', text: 'It was too late to cancel: this stands.' };
  return {
    tone: 'warning',
    text: 'It could not be cancelled, as the collector did not answer. It may yet take effect.',
  };
}

/**
 * The cancellation under way, which later changes wait for. An order that is given again keeps its id, so a late
 * cancellation of the first would undo the second too.
 */
let takingBack: Promise<unknown> = Promise.resolve();

interface ChangeUnderWay {
  change: Change;
  /** Set once the request has left. */
  sent?: Promise<ChangeResult>;
}

export interface Changer {
  /** Resolves to whether the change was made. It asks for the operator's name and token if they are missing. */
  make(change: Change): Promise<boolean>;
  /** The change that waits for its answer. */
  pending?: Change;
  cancel(): void;
  /** A prompt, or what became of the last change. */
  feedback: ComponentChildren;
}

export function useChanger(): Changer {
  const { status } = useOverview();
  const [notice, setNotice] = useState<Notice>();
  const [prompt, setPrompt] = useState<ComponentChildren>(null);
  const [pending, setPending] = useState<Change>();
  const current = useRef<ChangeUnderWay | null>(null);

  const isLive = !useTrouble();
  useEffect(() => {
    if (!notice?.isUnanswered || !isLive) return;
    const timer = setTimeout(() => setNotice(undefined), CAUGHT_UP_MS);
    return () => clearTimeout(timer);
  }, [notice, isLive]);

  const ask = (token: 'known' | 'missing' | 'refused') =>
    new Promise<boolean>((done) =>
      setPrompt(<OperatorDialog key={done} token={token} onDone={done} />),
    ).finally(() => setPrompt(null));

  async function make(change: Change): Promise<boolean> {
    if (current.current) return false;
    const run: ChangeUnderWay = { change };
    current.current = run;
    const isCancelled = () => current.current !== run;
    const lacksToken = status.changesNeedToken && !controlToken.get();
    let mayGo = (!lacksToken && operatorName.get() !== '') || (await ask(lacksToken ? 'missing' : 'known'));
    let outcome: ChangeResult | undefined;
    while (mayGo) {
      setNotice(undefined);
      setPending(change);
      await takingBack;
      if (isCancelled()) return false;
      run.sent = send(change);
      outcome = await run.sent;
      if (isCancelled()) return false;
      setPending(undefined);
      mayGo =
        outcome.problem?.kind === 'forbidden' && (await ask(controlToken.get() ? 'refused' : 'missing'));
    }
    current.current = null;
    if (outcome) setNotice(outcome.problem ? explain(outcome.problem) : noticeOf(outcome.answer));
    return outcome?.answer !== undefined;
  }

  function cancel() {
    const run = current.current;
    current.current = null;
    setPending(undefined);
    if (!run?.sent) return;
    setNotice({ tone: 'info', text: 'Cancelling. Keep this tab open until the collector answers.' });
    takingBack = takeBack(run.change, run.sent).then(setNotice);
  }

  const feedback = (
    <>
      {prompt}
      {pending && (
        <p class="hint waiting" role="status">
          Waiting for the collector…
        </p>
      )}
      {notice && (
        <p class={`notice ${notice.tone}`} role="alert">
          {notice.text}
        </p>
      )}
    </>
  );
  return { make, pending, cancel, feedback };
}
