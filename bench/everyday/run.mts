/** One everyday fault against a real service, with or without the agent. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { seededRandom } from '../../dist/drill/random.js';
import { AFTER_SECONDS, HEALTHY_SECONDS, USER_PATIENCE_MS } from '../../test/support/everyday-faults.js';

const pathOf = (name: string) => fileURLToPath(new URL(name, import.meta.url));

export async function realRun(fault, isProtected: boolean) {
  const { perSecond, seconds, loop, latencyMs, retryAfter } = fault;
  const [answer, random] = [fault.answer(), seededRandom(1)];
  let faultAtMs = Infinity;
  let arrivals = 0;
  const dependency = createServer((request, response) => {
    const t = (performance.now() - faultAtMs) / 1000;
    const isFaulty = t >= 0 && t < seconds;
    arrivals += Number(isFaulty);
    const reply = isFaulty ? answer(t, random()) : 200;
    const headers = reply === 429 && retryAfter ? { 'retry-after': retryAfter } : {};
    if (reply === 'reset' || reply === 'refuse') request.socket.resetAndDestroy();
    else if (reply !== 'hang') setTimeout(() => response.writeHead(reply, headers).end(), latencyMs);
  });
  await once(dependency.listen(0, '127.0.0.1'), 'listening');
  const { port } = dependency.address() as { port: number };
  const flags = isProtected ? ['--import', pathOf('../../dist/register.js')] : [];
  const service = spawn(process.execPath, [...flags, pathOf('service.mjs')], {
    env: {
      STORMGAUGE_MODE: 'protect',
      STORMGAUGE_METRICS_PORT: 'off',
      OTEL_TRACES_EXPORTER: 'none',
      DEPENDENCY: `http://127.0.0.1:${port}`,
      LOOP: JSON.stringify(loop),
    },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const url = `http://127.0.0.1:${Number((await once(service.stdout, 'data'))[0])}`;
  const user = () =>
    new Promise<boolean>((done) => {
      const signal = AbortSignal.timeout(USER_PATIENCE_MS);
      get(url, { signal }, (response) => done(response.resume().statusCode === 200)).on('error', () =>
        done(false),
      );
    });
  async function users(forSeconds: number) {
    const [beganMs, sent] = [performance.now(), [] as Promise<boolean>[]];
    const until = (atSeconds: number) => sleep(Math.max(0, beganMs + atSeconds * 1000 - performance.now()));
    for (let count = 0; count < perSecond * forSeconds; count++) {
      await until(count / perSecond);
      sent.push(user());
    }
    await until(forSeconds);
    return sent;
  }

  await user();
  await users(HEALTHY_SECONDS);
  faultAtMs = performance.now();
  // A server that is not listening cannot count what it is sent.
  const isClosed = fault.answer()(0, 0) === 'refuse';
  if (isClosed) {
    dependency.close().closeAllConnections();
    setTimeout(() => dependency.listen(port, '127.0.0.1'), seconds * 1000);
  }
  const during = await users(seconds);
  await Promise.all(await users(AFTER_SECONDS));
  const served = await Promise.all(during);
  service.stdin.end();
  dependency.close().closeAllConnections();
  return {
    success: served.filter(Boolean).length / served.length,
    load: isClosed ? null : arrivals / served.length / (loop.items ?? 1),
  };
}
