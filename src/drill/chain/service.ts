/** One process of the chain: a service that calls the next, or the db at its end. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { nowMs } from '../clock.js';
import { FaultInjector } from '../faults.js';
import { httpExchange } from '../http-exchange.js';
import { seededRandom } from '../random.js';
import { loadClient } from './clients.js';
import type { Reply, ServiceCommand, ServiceRole } from './messages.js';

async function serve(role: ServiceRole): Promise<void> {
  const client = role.kind === 'caller' ? await loadClient(role.client) : undefined;
  const injector = new FaultInjector(seededRandom(role.kind === 'db' ? role.seed : 0));
  const arrivalsMs: number[] = [];
  let nextUrl = '';

  const server = createServer((request, response) => {
    arrivalsMs.push(nowMs());
    const answer = (status: number) => void response.writeHead(status).end();
    if (!client) injector.handle(httpExchange(request, response, () => answer(200)));
    else
      client(nextUrl + request.url).then(
        () => answer(200),
        () => answer(503),
      );
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  // Node loads fetch on first use, which would otherwise delay the first user.
  if (client) new Headers();

  const { port } = server.address() as AddressInfo;
  const reply = () => process.send?.({ port, arrivalsMs: arrivalsMs.splice(0) } satisfies Reply, () => {});
  process.on('message', (command: ServiceCommand) => {
    if (command.kind === 'call') nextUrl = command.url;
    if (command.kind === 'faults') injector.set(command.faults);
    reply();
  });
  reply();
}

// The channel closes however the parent ends, even by SIGKILL.
process.on('disconnect', () => process.exit());
if (!process.connected) process.exit();
void serve(JSON.parse(process.argv[2] ?? '') as ServiceRole);
