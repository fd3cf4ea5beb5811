// What the person on call can do about an incident, and what has been done.
import { useState } from 'preact/hooks';
import type { ShownIncident } from '../../collector/api-types.js';
import type { OrdersAnswer } from '../../collector/control/api-types.js';
import { usePolled } from '../api/polling.js';
import { Card } from '../elements.js';
import { encoded } from '../routes.js';
import { useChange } from './change.js';
import { ChangeDialog, DurationChoice, MINUTE_MS } from './change-dialog.js';
import { ActiveOrder, ActiveSilence, signed } from './in-force.js';
import { OrderDialog } from './order-dialog.js';
import { Preview } from './order-preview.js';
import { OrdersOff } from './orders-off.js';

const SILENCE_MINUTES = [30, 60, 240, 1440, 10_080];

function SilenceDialog({ dependency, onClose }: { dependency: string; onClose(): void }) {
  const [forMs, setDuration] = useState(60 * MINUTE_MS);
  return (
    <ChangeDialog
      title={`Silence ${dependency}`}
      submitLabel="Silence"
      change={{ method: 'POST', path: 'silences', fields: { dependency, forMs } }}
      onClose={onClose}
    >
      <p class="hint">Nobody is paged about incidents with this root cause. They still show here.</p>
      <DurationChoice minutes={SILENCE_MINUTES} valueMs={forMs} onChange={setDuration} />
    </ChangeDialog>
  );
}

export function Response({ incident, nowMs }: { incident: ShownIncident; nowMs: number }) {
  const { id, rootCause: dependency, acknowledged, silenced } = incident;
  const { answer } = usePolled<OrdersAnswer>('orders');
  const [dialog, setDialog] = useState<'order' | 'acknowledge' | 'silence' | null>(null);
  const [make, feedback] = useChange();
  const close = () => setDialog(null);

  const orders = (answer?.orders ?? []).filter(
    (order) =>
      order.status === 'active' &&
      (order.dependency === dependency || order.hops.some(({ callee }) => callee === dependency)),
  );
  const inForce = (orders.length > 0 || silenced) && (
    <ul class="entries">
      {orders.map((order) => (
        <ActiveOrder key={order.id} order={order} nowMs={nowMs} />
      ))}
      {silenced && <ActiveSilence silence={silenced} />}
    </ul>
  );
  if (incident.status === 'resolved') return inForce ? <Card title="Still in force">{inForce}</Card> : null;

  const stop = { action: 'stop-retries', dependency } as const;
  const isStopped = orders.some(
    (order) => order.action === stop.action && order.dependency === dependency && order.service === null,
  );
  const callers = [...incident.hops, ...incident.edges].filter(({ callee }) => callee === dependency);
  return (
    <Card title="Act" hint={acknowledged && `Acknowledged ${signed(acknowledged)}`}>
      <div class="stack">
        {/* The buttons come first and stay put, so that a second click cannot land on Undo. */}
        <div class="actions">
          {answer?.enabled && (
            <>
              <button
                type="button"
                class="primary"
                aria-disabled={isStopped}
                onClick={() => isStopped || make({ method: 'POST', path: 'orders', fields: stop })}
              >
                Stop retries to <bdi>{dependency}</bdi>
              </button>
              <button type="button" onClick={() => setDialog('order')}>
                Another order…
              </button>
            </>
          )}
          {!acknowledged && (
            <button type="button" onClick={() => setDialog('acknowledge')}>
              Acknowledge…
            </button>
          )}
          {!silenced && (
            <button type="button" onClick={() => setDialog('silence')}>
              Silence…
            </button>
          )}
        </div>
        {feedback}
        {answer?.enabled && !isStopped && <Preview order={stop} />}
        {answer?.enabled === false && <OrdersOff />}
        {inForce}
      </div>
      {dialog === 'order' && (
        <OrderDialog dependency={dependency} callers={callers.map(({ caller }) => caller)} onClose={close} />
      )}
      {dialog === 'silence' && <SilenceDialog dependency={dependency} onClose={close} />}
      {dialog === 'acknowledge' && (
        <ChangeDialog
          title="Acknowledge the incident"
          submitLabel="Acknowledge"
          change={{ method: 'POST', path: `incidents/${encoded(id)}/acknowledge` }}
          onClose={close}
        >
          <p class="hint">Shows others who is on it. The incident stays open until its cause recovers.</p>
        </ChangeDialog>
      )}
    </Card>
  );
}
