// What the person on call can do about an incident, and what has been done.
import { useState } from 'preact/hooks';
import type { ShownIncident } from '../../collector/api-types.js';
import type { Order, OrdersAnswer } from '../../collector/control/api-types.js';
import { ActionButton } from '../action-button.js';
import { usePolled } from '../api/polling.js';
import { Card } from '../elements.js';
import { encoded } from '../routes.js';
import { useOverview } from '../status.js';
import { useChanger } from './change.js';
import { ChangeDialog, type DialogProps, DurationChoice, MINUTE_MS } from './change-dialog.js';
import { InForce, isStanding, orderEntry, signed, silenceEntry, useRows } from './in-force.js';
import { operatorName } from './operator.js';
import { OrderDialog } from './order-dialog.js';
import { Preview } from './order-preview.js';
import { OrdersOff } from './orders-off.js';

const SILENCE_MINUTES = [30, 60, 240, 1440, 10_080];

function SilenceDialog(props: DialogProps) {
  const [forMs, setDuration] = useState(60 * MINUTE_MS);
  const dependency = props.incident.rootCause;
  return (
    <ChangeDialog
      {...props}
      title={`Silence ${dependency}`}
      submitLabel="Silence"
      change={{ method: 'POST', path: 'silences', fields: { dependency, forMs } }}
    >
      <p class="hint">Nobody is paged about incidents with this root cause. They still show here.</p>
      <DurationChoice minutes={SILENCE_MINUTES} valueMs={forMs} onChange={setDuration} />
    </ChangeDialog>
  );
}

function AcknowledgeDialog(props: DialogProps) {
  return (
    <ChangeDialog
      {...props}
      title="Acknowledge the incident"
      submitLabel="Acknowledge"
      change={{ method: 'POST', path: `incidents/${encoded(props.incident.id)}/acknowledge` }}
    >
      <p class="hint">Shows others who is on it. The incident stays open until its cause recovers.</p>
    </ChangeDialog>
  );
}

const DIALOGS = { order: OrderDialog, acknowledge: AcknowledgeDialog, silence: SilenceDialog };

const concerns = (order: Order, dependency: string) =>
  order.dependency === dependency || order.hops.some(({ callee }) => callee === dependency);

export function IncidentActions({ incident }: { incident: ShownIncident }) {
  const { rootCause: dependency, acknowledgements = [], silenced } = incident;
  const { answer } = usePolled<OrdersAnswer>('orders');
  const { refusals, nowMs } = useOverview().status;
  const [dialog, setDialog] = useState<keyof typeof DIALOGS | null>(null);
  const changer = useChanger();
  const Dialog = dialog && DIALOGS[dialog];

  const orders = (answer?.orders ?? []).filter((order) => isStanding(order) && concerns(order, dependency));
  const rows = useRows([
    ...orders.map((order) => orderEntry(order, nowMs)),
    ...(silenced ? [silenceEntry(silenced)] : []),
  ]);
  const stop = { action: 'stop-retries', dependency } as const;
  const isStopped = orders
    .filter(
      ({ status, action, service }) => status === 'active' && action === stop.action && service === null,
    )
    .some((order) => order.dependency === dependency);
  const isWaiting = changer.pending !== undefined;
  const opener = (name: keyof typeof DIALOGS, label: string) => (
    <button type="button" aria-disabled={isWaiting} onClick={() => isWaiting || setDialog(name)}>
      {label}
    </button>
  );
  const isAcknowledged = acknowledgements.some(({ by }) => by === operatorName.get());
  const isFiring = incident.status === 'firing';
  const feedback = !Dialog && changer.feedback;

  return (
    <>
      {isFiring && (
        <Card
          title="Act"
          hint={acknowledgements.length > 0 && `Acknowledged ${acknowledgements.map(signed).join(', and ')}`}
        >
          <div class="stack">
            <div class="actions">
              {answer?.enabled && (
                <ActionButton
                  class="primary"
                  isBusy={isWaiting}
                  isDone={isStopped}
                  onPress={() => changer.make({ method: 'POST', path: 'orders', fields: stop })}
                >
                  Stop retries to <bdi>{dependency}</bdi>
                </ActionButton>
              )}
              {answer?.enabled && opener('order', 'Another order…')}
              {!refusals.changes && !isAcknowledged && opener('acknowledge', 'Acknowledge…')}
              {!refusals.changes && !silenced && opener('silence', 'Silence…')}
            </div>
            {feedback}
            <InForce rows={rows} />
            {answer?.enabled && !isStopped && <Preview order={stop} />}
            {answer?.enabled === false && <OrdersOff />}
          </div>
        </Card>
      )}
      {!isFiring && feedback}
      {!isFiring && rows.length > 0 && (
        <Card title={rows.every(({ hasEnded }) => hasEnded) ? 'No longer in force' : 'Still in force'}>
          <InForce rows={rows} />
        </Card>
      )}
      {/* Outside the card, so that what someone is typing survives the incident's end. */}
      {Dialog && <Dialog incident={incident} changer={changer} onClose={() => setDialog(null)} />}
    </>
  );
}
