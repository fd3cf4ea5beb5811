/** The `demo` command: two acts on one collector. */

import { once } from 'node:events';
import { playAct } from '../../drill/demo/act.js';
import { startWatch, type Watch } from '../../drill/demo/watch.js';
import { INTERRUPTED, interruptSignal } from '../interrupt.js';
import { printError } from '../messages.js';
import { Screen } from '../screen.js';
import { Narrator } from './narrator.js';

export async function demo({ keep }: { keep?: true }): Promise<void> {
  // The collector runs in this process, and its webhook must not go through the user's proxy.
  process.env.no_proxy = '*';
  const signal = interruptSignal();
  const screen = new Screen(process.stdout);
  const narrator = new Narrator(screen);
  const watch = await startWatch((alert) => narrator.alert(alert));
  try {
    await playBothActs(narrator, watch, signal);
    if (keep) {
      screen.line();
      screen.say(`The collector's page is still at ${watch.collector.url}/ until you press Ctrl-C.`);
      await once(signal, 'abort');
    }
  } catch (error) {
    narrator.mute();
    process.exitCode = signal.aborted ? INTERRUPTED : 1;
    if (signal.aborted) screen.line('\nStopped. No process is left running.');
    else printError(`The demo could not finish. ${(error as Error).message}`);
  } finally {
    await watch.close();
  }
}

async function playBothActs(
  narrator: Narrator,
  { collector, alerts }: Watch,
  signal: AbortSignal,
): Promise<void> {
  const play = async (mode: 'observe' | 'protect', isOver: () => boolean) => {
    narrator.beginAct(mode);
    const run = await playAct({
      mode,
      collectorUrl: collector.url,
      signal,
      isOver,
      onStart: (faultStartMs, faultEndMs) => narrator.start(faultStartMs, faultEndMs),
      onSecond: (moment) => narrator.second(moment),
    });
    signal.throwIfAborted();
    return { run, alerts: alerts.splice(0) };
  };
  const count = (status: string) => alerts.filter((alert) => alert.status === status).length;
  const allResolved = () => count('resolved') >= count('firing');

  narrator.introduce(collector.url);
  const before = await play('observe', () => alerts.length > 0 && allResolved());
  if (!before.alerts.some(({ status, labels }) => status === 'resolved' && labels.severity === 'critical'))
    throw new Error(
      'The alert or its resolution did not arrive in time. If this machine is busy, try again.',
    );
  const after = await play('protect', () => true);
  const contained = collector.api.incidents().incidents.find(({ kind }) => kind === 'contained');
  narrator.conclude(before, after, contained);
}
