/** Each measured Node server runs in a process of its own, with the probe loaded. */
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { launchCollector } from '../../test/support/collector.js';

const beside = (name: string) => fileURLToPath(new URL(name, import.meta.url));
const PROBE = ['--expose-gc', '--require', beside('probe.cjs')];

export async function startMeasured(options: Parameters<typeof launchCollector>[0] = {}) {
  const collector = await launchCollector({ ...options, nodeArgs: [...PROBE, ...(options.nodeArgs ?? [])] });
  const status = async () => (await collector.get('/api/v1/status')).status;
  return {
    ...collector,
    ask: asking(collector.process),
    status,
    async settled() {
      while ((await status()).spansHeld > 0) await sleep(500);
    },
  };
}

export async function startFloor() {
  const child = fork(beside('floor.cjs'), { execArgv: PROBE });
  const [ports] = await once(child, 'message');
  return { ...ports, cpuSeconds: () => asking(child)('cpuSeconds'), stop: () => child.kill() };
}

function asking(child: ChildProcess) {
  return async (question: string) => {
    child.send(question);
    return (await once(child, 'message'))[0].answer;
  };
}
