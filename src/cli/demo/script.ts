/** What happens in the demo, and when. */

import { USER_TIMEOUT_MS } from '../../drill/chain/chain.js';
import { type Act, type Figures, playAct, USERS_PER_SECOND } from '../../drill/demo/act.js';
import { type DemoCollector, RESOLVE_AFTER_MS, type ReceivedAlert } from '../../drill/demo/watch.js';
import type { Period } from '../../drill/periods.js';
import type { Narrator, Results } from './narrator.js';
import type { DemoOrders } from './orders.js';

const HEALTHY_SECONDS = 3;
const OUTAGE_SECONDS = 10;
const PAUSE_SECONDS = 2;
/**
 * An order is measured over its last seconds only. Retries that were under way when it was given still arrive at
 * first.
 */
const ORDER_MEASURED_MS = 3000;
/** After someone's own order the db stays down this long, so that they can look, and undo it. */
const TIME_TO_LOOK_MS = 20_000;
const LONGEST_VISIT_MS = 10 * 60_000;
const ALERT_WITHIN_MS = 30_000;

interface Stage {
  narrator: Narrator;
  watch: DemoCollector;
  orders: DemoOrders;
  signal: AbortSignal;
  /** How long the demo lets the storm run, for the visitor to give an order on the page, before it gives its own. */
  waitMs: number;
}

export async function playDemo(stage: Stage): Promise<Results> {
  const { narrator, watch, signal } = stage;
  const options = { collectorUrl: watch.collector.url, signal, onSecond: narrator.second.bind(narrator) };
  const takeCriticalAlerts = () => watch.alerts.splice(0).filter(isCritical).length;

  narrator.beginAct('storm');
  const observe = await playAct({ ...options, mode: 'observe' }, (act) => storm(act, stage));
  const observeAlerts = takeCriticalAlerts();

  narrator.beginAct('outage');
  const protect = await playAct({ ...options, mode: 'protect' }, async (act) => {
    await act.play(HEALTHY_SECONDS);
    const outage = await breakDb(act, OUTAGE_SECONDS, narrator, 'outage');
    const criticalAlerts = takeCriticalAlerts();
    const recoveryMs = act.scorer().recoveryIn({ fromMs: outage.toMs, toMs: act.atMs }, 1);
    narrator.beginAct('pause');
    await act.play(1);
    const pause = await breakDb(act, PAUSE_SECONDS, narrator, 'pause');
    return { outage: act.figures(outage), pause: act.figures(pause), recoveryMs, criticalAlerts };
  });
  return { observe: { ...observe, criticalAlerts: observeAlerts }, protect };
}

const isCritical = ({ status, labels }: ReceivedAlert) =>
  status === 'firing' && labels.severity === 'critical';

/** Takes the db down for that long. Returns the period, once every user who arrived in it has an answer. */
async function breakDb(
  act: Act,
  seconds: number,
  narrator: Narrator,
  scene: 'outage' | 'pause',
): Promise<Period> {
  const fromMs = await act.setDb('down');
  narrator.dbDown(scene, fromMs);
  await act.play(seconds);
  const toMs = await act.setDb('up');
  narrator.dbUp(scene, toMs);
  await act.play(USER_TIMEOUT_MS / 1000 + 1);
  return { fromMs, toMs };
}

async function storm(act: Act, stage: Stage): Promise<{ storm: Figures; ordered: Figures | null }> {
  const { narrator, watch, orders } = stage;
  const { alerts } = watch;
  await act.play(HEALTHY_SECONDS);
  const fromMs = await act.setDb('down');
  narrator.dbDown('storm', fromMs);
  await act.playUntil(() => alerts.some(isCritical), ALERT_WITHIN_MS);
  const alert = alerts.find(isCritical);
  if (!alert) throw new Error('The alert did not arrive in time. If this machine is busy, try again.');

  const waitMs = Math.max(stage.waitMs, fromMs + OUTAGE_SECONDS * 1000 - act.atMs);
  narrator.invite(alert, waitMs);
  const ordered = await stopStorm(act, stage, waitMs);

  narrator.dbUp('storm', await act.setDb('up'));
  const count = (status: string) => alerts.filter((alert) => alert.status === status).length;
  const isResolved = () => count('resolved') >= count('firing');
  // If the next act's outage began sooner, the collector would reopen this incident instead of opening a new one.
  await act.play((3 * RESOLVE_AFTER_MS) / 1000 - HEALTHY_SECONDS + 1);
  await act.playUntil(isResolved, ALERT_WITHIN_MS);
  if (!isResolved()) throw new Error('The storm did not end in time. If this machine is busy, try again.');
  await orders.undoAll();

  const inForce = { fromMs: ordered.toMs - ORDER_MEASURED_MS, toMs: ordered.toMs };
  return {
    storm: act.figures({ fromMs, toMs: Math.min(fromMs + OUTAGE_SECONDS * 1000, ordered.fromMs) }),
    ordered: inForce.fromMs > ordered.fromMs ? act.figures(inForce) : null,
  };
}

/** Waits for someone's order, or else gives one. Returns the time from the first order to the next change. */
async function stopStorm(act: Act, { narrator, orders }: Stage, waitMs: number): Promise<Period> {
  const changesMs: number[] = [];
  const noticeChanges = async () => {
    const changed = await orders.changes();
    for (const order of changed) narrator.order(order, TIME_TO_LOOK_MS);
    if (changed.length > 0) changesMs.push(act.atMs);
    return changed.length > 0;
  };
  await act.playUntil(noticeChanges, waitMs);
  let isVisited = changesMs.length > 0;
  if (!isVisited) {
    const reason = 'Nobody clicked, so the demo gave this order.';
    await orders.give({ action: 'stop-retries', dependency: 'db', by: 'demo', reason });
    narrator.ownOrder();
    changesMs.push(act.atMs);
  }
  await act.playUntil(async () => {
    if (await noticeChanges()) isVisited = true;
    const sinceChangeMs = act.atMs - Math.max(...changesMs);
    const lately = act.figures({ fromMs: act.atMs - ORDER_MEASURED_MS, toMs: act.atMs });
    const hasSettled = sinceChangeMs > ORDER_MEASURED_MS && lately.peakPerSecond < 2 * USERS_PER_SECOND;
    return sinceChangeMs >= TIME_TO_LOOK_MS || (hasSettled && !isVisited);
  }, LONGEST_VISIT_MS);
  return { fromMs: changesMs[0] ?? act.atMs, toMs: changesMs[1] ?? act.atMs };
}
