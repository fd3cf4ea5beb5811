import type { ChangeReceipt, Order, OrderPreview, OrdersAnswer } from '../../collector/control/api-types.js';
import { counted, formatCount, formatDuration } from '../../conventions/format.js';
import type { Fact, Screen } from '../screen.js';

const MAX_ENDED_SHOWN = 10;

const hasEnded = ({ status }: Order) => status === 'lapsed' || status === 'undone';

const warningsOf = ({ unreached }: Order) => unreached.map(({ text }): Fact => ['Warning', text]);

export function printPreview(screen: Screen, preview: OrderPreview): void {
  const { summary, forMs, hops, instances, effects, warnings } = preview;
  screen.say(`For ${formatDuration(forMs)}, ${summary}.`, screen.colors.bold);
  screen.line();
  if (hops.length > 0) {
    screen.table(
      ['Hop', 'Instances', 'Retries a second'],
      hops.map((hop) => [
        `${hop.caller} → ${hop.callee}`,
        formatCount(hop.instances),
        formatCount(hop.retriesPerSecond),
      ]),
    );
    screen.line();
  }
  screen.facts([
    ['Touches', `${counted(instances, 'connected instance')}.`],
    ['Load', effects.load],
    ['Users', effects.users],
    ...warnings.map((warning): Fact => ['Warning', warning]),
  ]);
  screen.line();
}

export function printGiven(screen: Screen, order: Order & ChangeReceipt): void {
  const { id, repeated, given, effect, unsaved } = order;
  const state = repeated ? `was given already, by ${given.by ?? given.from}` : 'is in force';
  screen.say(`Order ${id} ${state}. ${effect.headline}.`, screen.colors.bold);
  screen.facts(warningsOf(order));
  if (unsaved) screen.say(unsaved);
  screen.say('`stormgauge order list` shows the load before it and now.');
  screen.say(`It lapses by itself. To end it sooner: \`stormgauge order undo ${order.id}\``);
}

export function printOrders(screen: Screen, { enabled, orders }: OrdersAnswer, nowMs: number): void {
  const active = orders.filter(({ status }) => status === 'active');
  const shown = orders.slice(0, orders.filter((order) => !hasEnded(order)).length + MAX_ENDED_SHOWN);
  const signed = ({ atMs, by, from, reason }: Order['given']) =>
    `${formatDuration(nowMs - atMs)} ago by ${by ?? from}${reason ? `: ${reason}` : ''}`;
  if (!enabled) screen.say('Control is off: the collector has no STORMGAUGE_CONTROL_TOKEN.');
  else
    screen.say(active.length > 0 ? `${counted(active.length, 'order')} in force.` : 'No order is in force.');
  for (const order of shown) {
    const { id, summary, status, given, undone, expiresAtMs, effect } = order;
    screen.heading(`${id}: ${summary}`);
    const end: Fact = undone
      ? ['Undone', signed(undone)]
      : status === 'lapsed'
        ? ['Lapsed', `${formatDuration(nowMs - expiresAtMs)} ago`]
        : ['State', `${effect.headline}. It lapses in ${formatDuration(expiresAtMs - nowMs)}.`];
    const load: Fact[] = effect.load ? [['Load', effect.load]] : [];
    screen.facts([['Given', signed(given)], end, ...load, ...warningsOf(order)], '  ');
  }
  if (orders.length === shown.length) return;
  screen.line();
  screen.say(`--json lists ${counted(orders.length - shown.length, 'older order')} too.`);
}
