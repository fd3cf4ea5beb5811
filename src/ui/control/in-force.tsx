// Orders and silences that stand, each with the one step that ends it.
import type { ComponentChildren } from 'preact';
import { useRef } from 'preact/hooks';
import type { ShownSilence } from '../../collector/api-types.js';
import type { Order } from '../../collector/control/api-types.js';
import { ActionButton } from '../action-button.js';
import { listItems } from '../elements.js';
import { encoded } from '../routes.js';
import { useOverview } from '../status.js';
import { clock, dateAndClock, elapsed } from '../time.js';
import { useChanger } from './change.js';

/** Such as "by ana at 03:12:09: the database is down". */
export function signed({ by, atMs, reason }: { by: string | null; atMs: number; reason: string | null }) {
  return `${by ? `by ${by} ` : ''}at ${clock(atMs)}${reason ? `: ${reason}` : ''}`;
}

/** A resting or suspended order does nothing now. It is still listed, since it can come back into force. */
export const isStanding = ({ status }: Order) => status !== 'lapsed' && status !== 'undone';

interface InForceEntry {
  /** Where a DELETE ends it. */
  path: string;
  title: string;
  verb: 'Undo' | 'Lift';
  details: ComponentChildren;
}

export function orderEntry(order: Order, nowMs: number): InForceEntry {
  const { summary, effect, unreached, renewals = [] } = order;
  return {
    path: `orders/${encoded(order.id)}`,
    title: summary.charAt(0).toUpperCase() + summary.slice(1),
    verb: 'Undo',
    details: (
      <>
        <p class={effect.tone === 'neutral' ? 'effect' : `effect figure ${effect.tone}`} role="status">
          {effect.headline}
        </p>
        {effect.load && <p>{effect.load}</p>}
        {unreached.length > 0 && (
          <ul class="unreached" aria-label="Callers that it does not reach">
            {listItems(unreached.map(({ text }) => text))}
          </ul>
        )}
        <p class="hint">
          Lapses in {elapsed(order.expiresAtMs - nowMs)}. Given{' '}
          {[order.given, ...renewals.slice(-1)].map(signed).join(', and again ')}
        </p>
      </>
    ),
  };
}

export function silenceEntry(silence: ShownSilence): InForceEntry {
  return {
    path: `silences/${encoded(silence.id)}`,
    title: `Nobody is paged about ${silence.dependency}`,
    verb: 'Lift',
    details: (
      <>
        <p class={silence.pagesOnLift ? 'effect figure warning' : undefined}>{silence.liftEffect}</p>
        <p class="hint">
          Until {dateAndClock(silence.untilMs)}. Silenced{' '}
          {[silence, ...(silence.renewals ?? []).slice(-1)].map(signed).join(', and again ')}
        </p>
      </>
    ),
  };
}

type Row = InForceEntry & { hasEnded: boolean };

/**
 * Every entry that the view has shown, in the order in which they came. One that ends keeps its row, so that
 * the next one's Undo does not slide under the pointer.
 */
export function useRows(entries: InForceEntry[]): Row[] {
  const seen = useRef(new Map<string, InForceEntry>()).current;
  for (const entry of entries) seen.set(entry.path, entry);
  return [...seen.values()].map((entry) => ({ ...entry, hasEnded: !entries.includes(entry) }));
}

function InForceRow({ row: { path, title, verb, details, hasEnded } }: { row: Row }) {
  const { make, pending, feedback } = useChanger();
  const { refusals } = useOverview().status;
  const refusal = verb === 'Undo' ? refusals.orders : refusals.changes;
  return (
    <li class={hasEnded ? 'in-force ended' : 'in-force'}>
      <div>
        <strong>{title}</strong>
        {!hasEnded && details}
      </div>
      {hasEnded && <span role="status">Ended</span>}
      {!hasEnded && !refusal && (
        <ActionButton
          aria-label={`${verb}: ${title}`}
          isBusy={pending !== undefined}
          onPress={() => make({ method: 'DELETE', path })}
        >
          {verb}
        </ActionButton>
      )}
      {feedback}
    </li>
  );
}

export function InForce({ rows }: { rows: Row[] }) {
  if (rows.length === 0) return null;
  return (
    <ul class="entries">
      {rows.map((row) => (
        <InForceRow key={row.path} row={row} />
      ))}
    </ul>
  );
}
