// A small proxy: each request makes one call to the backend, with `fetch` or `node:http`, and returns its body.
const http = require('node:http');

const [client, backend] = process.argv.slice(2);
const agent = new http.Agent({ keepAlive: true });

const HANDLERS = {
  async fetch(request, response) {
    const answer = await fetch(backend + request.url);
    response.statusCode = answer.status;
    response.end(await answer.text());
  },
  http(request, response) {
    http.get(backend + request.url, { agent }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode)),
    );
  },
};

const server = http.createServer(HANDLERS[client]);
server.listen(0, '127.0.0.1', () => process.send({ port: server.address().port }));

process.on('message', (wanted) => {
  if (wanted === 'heap') globalThis.gc();
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed } = process.memoryUsage();
  process.send({ cpuMs: (user + system) / 1000, rss, heapUsed });
});
process.on('disconnect', () => process.exit());
