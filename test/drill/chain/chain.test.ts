import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { launch } from '../launch.js';

it('leaves no service behind when its parent is killed outright', async () => {
  const parent = launch(
    [
      '-e',
      `const setUp = () => ({ role: { kind: 'db', seed: 1 }, execArgv: [], env: {} });
      require('./dist/drill/chain/chain.js').startChain(setUp).then(({ services }) =>
        console.log(Object.values(services).map(({ url }) => new URL(url).port).join()))`,
    ],
    onTestFinished,
  );
  const [ports] = await parent.printed(/^\d+,\d+,\d+,\d+$/m);
  const sockets = ports.split(',').map((port) => connect(Number(port), '127.0.0.1').on('error', () => {}));
  await Promise.all(sockets.map((socket) => once(socket.resume(), 'connect')));
  parent.child.kill('SIGKILL');
  await expect.poll(() => sockets.filter((socket) => socket.closed).length, { timeout: 20_000 }).toBe(4);
});
