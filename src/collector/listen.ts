import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { SetupError } from './setup-error.js';

/** Returns the bound port. `flag` is the option that a user would change to get past a failure. */
export async function listen(server: Server, host: string, port: number, flag: string): Promise<number> {
  try {
    await once(server.listen({ host, port, backlog: 4096 }), 'listening');
    return (server.address() as AddressInfo).port;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'EADDRINUSE')
      throw new SetupError(
        `Port ${port} on ${host} is taken. Stop what is using it, or choose another with ${flag}.`,
      );
    if (code === 'EACCES')
      throw new SetupError(`This user may not listen on port ${port}. Choose another with ${flag}.`);
    throw new SetupError(`Cannot listen on ${host}: ${message}. Give --host an address of this machine.`);
  }
}
