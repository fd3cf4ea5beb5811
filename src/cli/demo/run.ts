/** The `demo` command: starts a collector with control on, and plays the script's three acts against it. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { startWatch } from '../../drill/demo/watch.js';
import { CollectorApi } from '../collector-api.js';
import { INTERRUPTED, interruptSignal } from '../interrupt.js';
import { printError } from '../messages.js';
import { Screen } from '../screen.js';
import { Narrator } from './narrator.js';
import { DemoOrders } from './orders.js';
import { playDemo } from './script.js';

export interface DemoFlags {
  keep?: true;
  port: number;
  /** In seconds. */
  wait: number;
}

export async function demo({ keep, port, wait }: DemoFlags): Promise<void> {
  // Under NODE_USE_ENV_PROXY, this process's calls to loopback would go to the user's proxy. `fetch` reads no_proxy at
  // each call. The global agent, which sends the collector's webhook, read it at start-up, so it is replaced.
  process.env.no_proxy = '*';
  http.globalAgent = new http.Agent();
  const signal = interruptSignal();
  const screen = new Screen(process.stdout);
  const controlToken = randomBytes(12).toString('base64url');
  const narrator = new Narrator(screen, controlToken);
  const watch = await startWatch((alert) => narrator.alert(alert), { port, controlToken });
  const { url } = watch.collector;
  try {
    narrator.introduce(url);
    const orders = new DemoOrders(new CollectorApi(url, controlToken));
    narrator.conclude(await playDemo({ narrator, watch, orders, signal, waitMs: wait * 1000 }));
    if (keep) {
      screen.line();
      screen.say(`The collector's page is still at ${url}/ until you press Ctrl-C.`);
      if (!signal.aborted) await once(signal, 'abort');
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
