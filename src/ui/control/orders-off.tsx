export function OrdersOff() {
  return (
    <p class="nothing">
      Orders are off. To stop retries from here, set <code>STORMGAUGE_CONTROL_TOKEN</code> on the collector
      and <code>STORMGAUGE_CONTROL_URL</code> on the agents.
    </p>
  );
}
