import { useOverview } from '../status.js';

export function OrdersOff() {
  const areChangesOffToo = Boolean(useOverview().status.refusals.changes);
  return (
    <p class="nothing">
      Orders are off{areChangesOffToo && ', and so are acknowledging and silencing'}. To stop retries from
      here, set <code>STORMGAUGE_CONTROL_TOKEN</code> on the collector and <code>STORMGAUGE_CONTROL_URL</code>{' '}
      on the agents.
    </p>
  );
}
