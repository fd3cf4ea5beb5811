import { once } from 'node:events';

/** Listens on a free loopback port until the test ends. */
export async function listen(server, onTestFinished) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address();
  return { port, url: `http://127.0.0.1:${port}`, sockets };
}
