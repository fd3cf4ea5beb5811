import type { SilencesAnswer } from '../../collector/api-types.js';
import type { AuditAnswer, OrdersAnswer } from '../../collector/control/api-types.js';
import { usePolled } from '../api/polling.js';
import { ActiveOrder, ActiveSilence } from '../control/in-force.js';
import { OrdersOff } from '../control/orders-off.js';
import { Awaiting, Card, Heading } from '../elements.js';
import { Timeline } from '../timeline.js';

export function OrdersView({ nowMs }: { nowMs: number }) {
  const orders = usePolled<OrdersAnswer>('orders');
  const silences = usePolled<SilencesAnswer>('silences', 3000);
  const audit = usePolled<AuditAnswer>('audit', 3000);
  if (!orders.answer || !silences.answer || !audit.answer)
    return <Awaiting problem={orders.problem ?? silences.problem ?? audit.problem} />;

  const active = orders.answer.orders.filter(({ status }) => status === 'active');
  return (
    <>
      <Heading title="Orders">
        What people have changed from here. Give an order from an incident, or with{' '}
        <code>stormgauge order</code>.
      </Heading>
      <Card title="Orders in force">
        {active.length > 0 ? (
          <ul class="entries">
            {active.map((order) => (
              <ActiveOrder key={order.id} order={order} nowMs={nowMs} />
            ))}
          </ul>
        ) : orders.answer.enabled ? (
          <p class="nothing">None. Every agent follows its own configuration.</p>
        ) : (
          <OrdersOff />
        )}
      </Card>
      <Card title="Silences">
        {silences.answer.silences.length > 0 ? (
          <ul class="entries">
            {silences.answer.silences.map((silence) => (
              <ActiveSilence key={silence.id} silence={silence} />
            ))}
          </ul>
        ) : (
          <p class="nothing">No dependency is silenced.</p>
        )}
      </Card>
      <Card title="Audit" hint="Who gave or undid each order, when and why. The newest come first.">
        {audit.answer.audit.length > 0 ? (
          <Timeline entries={audit.answer.audit} isDated />
        ) : (
          <p class="nothing">No order has been given.</p>
        )}
      </Card>
    </>
  );
}
