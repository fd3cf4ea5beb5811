// An order or a silence that is in force, and the one step that ends it.
import type { ComponentChildren } from 'preact';
import type { Silence } from '../../collector/api-types.js';
import type { Order } from '../../collector/control/api-types.js';
import { counted, formatCount } from '../../conventions/format.js';
import { Badge } from '../elements.js';
import { encoded } from '../routes.js';
import { clock, dateAndClock, elapsed } from '../time.js';
import { useChange } from './change.js';

/** Such as "by ana at 03:12:09: the database is down". */
export function signed({ by, atMs, reason }: { by: string | null; atMs: number; reason: string | null }) {
  return `${by ? `by ${by} ` : ''}at ${clock(atMs)}${reason ? `: ${reason}` : ''}`;
}

interface Props {
  title: string;
  /** The button's text. */
  end: string;
  path: string;
  children: ComponentChildren;
}

function InForce({ title, end, path, children }: Props) {
  const [make, feedback] = useChange();
  return (
    <li class="in-force">
      <div>
        <strong>{title}</strong>
        {children}
      </div>
      <button type="button" aria-label={`${end}: ${title}`} onClick={() => make({ method: 'DELETE', path })}>
        {end}
      </button>
      {feedback}
    </li>
  );
}

function Progress({ connected, applied }: Order['instances']) {
  if (connected === 0) return <Badge tone="warning">No connected instance to apply it</Badge>;
  return (
    <Badge tone={applied >= connected ? 'good' : 'warning'}>
      Applied by {formatCount(applied)} of {counted(connected, 'instance')}
    </Badge>
  );
}

export function ActiveOrder({ order, nowMs }: { order: Order; nowMs: number }) {
  const title = order.summary.charAt(0).toUpperCase() + order.summary.slice(1);
  return (
    <InForce title={title} end="Undo" path={`orders/${encoded(order.id)}`}>
      {' '}
      <span role="status">
        <Progress {...order.instances} />
      </span>
      <p class="hint">
        Lapses in {elapsed(order.expiresAtMs - nowMs)}. Given {signed(order.given)}
      </p>
    </InForce>
  );
}

export function ActiveSilence({ silence }: { silence: Silence }) {
  return (
    <InForce
      title={`Nobody is paged about ${silence.dependency}`}
      end="Lift"
      path={`silences/${encoded(silence.id)}`}
    >
      <p class="hint">
        Until {dateAndClock(silence.untilMs)}. Silenced {signed(silence)}
      </p>
    </InForce>
  );
}
