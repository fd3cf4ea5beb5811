// The connections that this thread has opened, by address, and the clients among their openers that no adapter reads.
import { isAbsolute } from 'node:path';
import type { UnseenClient } from '../../../conventions/control/documents.js';
import type { Sample } from '../../telemetry/sample.js';
import { warnOnce } from '../../warn.js';

const MOST_ADDRESSES = 200;
/** Stands for every address past the cap. */
const OVERFLOW = '(other)';
const MOST_UNSEEN_CLIENTS = 20;

const counts = new Map<string, { connected: number; failed: number }>();
/** The first client of each address. A bundle may reach one address from several of its files. */
const unseen = new Map<string, string>();

export function countsFor(address: string): { connected: number; failed: number } {
  const key = counts.has(address) || counts.size < MOST_ADDRESSES ? address : OVERFLOW;
  const count = counts.get(key) ?? { connected: 0, failed: 0 };
  counts.set(key, count);
  return count;
}

export function noteUnseen(address: string, client: string): void {
  if (unseen.has(address) || unseen.size >= MOST_UNSEEN_CLIENTS) return;
  unseen.set(address, client);
  warnOnce(`unseen:${address}`, describeUnseen({ address, client, advice: adviceFor(client) }));
}

/** A client is a package, or else a file of the application's, which may be a bundle. */
export function isFile(client: string): boolean {
  return client.startsWith('./') || isAbsolute(client);
}

function adviceFor(client: string): string {
  if (!isFile(client))
    return 'Wrap its calls in createPolicy, or use a client and a version that docs/clients.md lists.';
  const plugin = client.includes('.next') ? 'withStormgauge' : "the agent's bundler plugin";
  return `If a driver is bundled there, build with ${plugin}: see docs/recipes.md. If not, wrap its calls in createPolicy.`;
}

export function describeUnseen({ address, client, advice }: UnseenClient): string {
  return (
    `the process talks to ${address} through a client that the agent cannot read, in ${client}. ` +
    `Its connections are counted, but its calls are neither seen nor protected. ${advice}`
  );
}

export function socketSamples(): Sample[] {
  const connections = [...counts].flatMap(([address, count]) =>
    Object.entries(count).map(
      ([outcome, value]): Sample => ({
        metric: 'connections',
        labels: { address, outcome },
        values: [value],
      }),
    ),
  );
  const clients = [...unseen].map(
    ([address, client]): Sample => ({ metric: 'unseenClients', labels: { address, client }, values: [1] }),
  );
  return [...connections, ...clients];
}

/** Takes samples, so that it also works on those that cluster workers send to the process that serves the metrics. */
export function unseenClientsIn(samples: readonly Sample[]): UnseenClient[] {
  return samples
    .filter(({ metric }) => metric === 'unseenClients')
    .map(({ labels: { address = '', client = '' } }) => ({ address, client, advice: adviceFor(client) }));
}
