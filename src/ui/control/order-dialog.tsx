import { useState } from 'preact/hooks';
import type { OrderAction } from '../../collector/control/api-types.js';
import { Choice } from '../filters.js';
import { queuesOf } from '../map/edges.js';
import { ChangeDialog, type DialogProps, DurationChoice, MINUTE_MS } from './change-dialog.js';
import { Preview } from './order-preview.js';

const ACTIONS: Record<OrderAction, string> = {
  'stop-retries': 'Stop retries',
  protect: 'Switch to protect',
  observe: 'Switch to observe',
};
const MINUTES = [5, 30, 120, 480, 1440];

export function OrderDialog(props: DialogProps) {
  const { rootCause: dependency, hops, edges } = props.incident;
  // A queue runs no agent, so no order can be given to it.
  const callers = [...hops, ...edges]
    .filter(({ callee }) => callee === dependency)
    .map(({ caller }) => caller)
    .filter((name) => !queuesOf(hops).has(name));
  const [action, setAction] = useState<OrderAction>('protect');
  const [service, setService] = useState('');
  const [forMs, setDuration] = useState(30 * MINUTE_MS);
  const order = { action, dependency, service: service || undefined, forMs };
  const services = Object.fromEntries([['', 'Every caller'], ...callers.map((name) => [name, name])]);
  return (
    <ChangeDialog
      {...props}
      title={`An order on ${dependency}`}
      submitLabel="Give the order"
      change={{ method: 'POST', path: 'orders', fields: order }}
    >
      <div class="filters">
        <Choice label="Order" options={ACTIONS} value={action} onChange={setAction} />
        <Choice label="To" options={services} value={service} onChange={setService} />
        <DurationChoice minutes={MINUTES} valueMs={forMs} onChange={setDuration} />
      </div>
      <Preview order={order} />
    </ChangeDialog>
  );
}
