// Users of the chain, and the load that they put on its db. A busy machine slows the users too, so it is
// measured against the users that were really sent.
import { setTimeout as sleep } from 'node:timers/promises';
import { nowMs } from '../../dist/drill/clock.js';

const GAP_MS = 333;

export function watchLoad(chain) {
  const { gateway, db } = chain.services;
  const visit = () => fetch(`${gateway.url}/stock`).then((answer) => answer.text(), String);
  const start = () => setInterval(visit, GAP_MS);
  let users = start();
  const since = (fromMs, { arrivalsMs }) => arrivalsMs.filter((atMs) => atMs >= fromMs).length;
  return {
    stop: () => clearInterval(users),
    async overLast(ms) {
      await chain.refresh();
      const fromMs = nowMs() - ms;
      return since(fromMs, db) / Math.max(1, since(fromMs, gateway));
    },
    /** Everything that reaches the db from now until these users have their answers, for each of them. */
    async ofNextUsers(count) {
      clearInterval(users);
      const fromMs = nowMs();
      await Promise.all(Array.from({ length: count }, (_, i) => sleep(i * GAP_MS).then(visit)));
      await chain.refresh();
      users = start();
      return since(fromMs, db) / count;
    },
  };
}
