import type { SilencesAnswer } from '../../collector/api-types.js';
import type { AuditAnswer, OrdersAnswer } from '../../collector/control/api-types.js';
import { usePolled } from '../api/polling.js';
import { InForce, isStanding, orderEntry, silenceEntry, useRows } from '../control/in-force.js';
import { OrdersOff } from '../control/orders-off.js';
import { Awaiting, Card, Heading } from '../elements.js';
import { useOverview } from '../status.js';
import { Timeline } from '../timeline.js';

export function OrdersView() {
  const { nowMs } = useOverview().status;
  const orders = usePolled<OrdersAnswer>('orders');
  const silences = usePolled<SilencesAnswer>('silences', 3000);
  const audit = usePolled<AuditAnswer>('audit', 3000);
  const standing = orders.answer?.orders.filter(isStanding) ?? [];
  const orderRows = useRows(standing.map((order) => orderEntry(order, nowMs)));
  const silenceRows = useRows(silences.answer?.silences.map(silenceEntry) ?? []);
  if (!orders.answer || !silences.answer || !audit.answer)
    return <Awaiting problem={orders.problem ?? silences.problem ?? audit.problem} />;

  return (
    <>
      <Heading title="Orders">
        What people have changed from here. Give an order from an incident, or with{' '}
        <code>stormgauge order</code>.
      </Heading>
      <Card title={orders.answer.enabled ? 'Orders in force' : 'Orders'}>
        <div class="stack">
          <InForce rows={orderRows} />
          {!orders.answer.enabled && <OrdersOff />}
          {orders.answer.enabled && standing.length === 0 && (
            <p class="nothing">None. Every agent follows its own configuration.</p>
          )}
        </div>
      </Card>
      <Card title="Silences">
        <div class="stack">
          <InForce rows={silenceRows} />
          {silences.answer.silences.length === 0 && <p class="nothing">No dependency is silenced.</p>}
        </div>
      </Card>
      <Card
        title="Audit"
        hint="Every order, silence and acknowledgement: who, when and why. The newest come first."
        ifEmpty="Nobody has changed anything."
      >
        {audit.answer.audit.length > 0 && <Timeline entries={audit.answer.audit} isDated />}
      </Card>
    </>
  );
}
