// What the measured service does for each unit of work. Each workload gives one of: `handle`, for HTTP requests;
// `port`, for a server of its own; or `run(count)`, for work that no request starts.
const http = require('node:http');

const { BACKEND, CLOSED_BACKEND, GRPC_BACKEND, REDIS_PORT } = process.env;
const agent = new http.Agent({ keepAlive: true, maxSockets: 32 });
const get = (path) =>
  new Promise((resolve) =>
    http.get(BACKEND + path, { agent }, (answer) =>
      answer.resume().on('end', () => resolve(answer.statusCode)),
    ),
  );

exports.http = () => ({
  handle: (request, response) =>
    http.get(BACKEND + request.url, { agent }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode)),
    ),
});

exports.fetch = () => ({
  async handle(request, response) {
    const answer = await fetch(BACKEND + request.url);
    response.statusCode = answer.status;
    response.end(await answer.text());
  },
});

exports.body = () => ({
  async handle(request, response) {
    const body = Buffer.concat(await request.toArray());
    const answer = await fetch(`${BACKEND}/echo`, { method: 'POST', body });
    response.end(Buffer.from(await answer.arrayBuffer()));
  },
});

exports.fanOut = () => ({
  async handle(request, response) {
    await Promise.all(Array.from({ length: 200 }, (_, part) => get(`${request.url}/parts/${part}`)));
    response.end();
  },
});

const TIMEOUT_MS = 50;
/** Each gives the status of one try, or 503 if there was no answer. */
const CLIENTS = {
  http: (url, timeout) =>
    new Promise((resolve) => {
      const request = http.get(url, { agent, timeout }, (answer) =>
        answer.resume().on('end', () => resolve(answer.statusCode)),
      );
      request.on('timeout', () => request.destroy()).on('error', () => resolve(503));
    }),
  async fetch(url, timeout) {
    try {
      const answer = await fetch(url, timeout && { signal: AbortSignal.timeout(timeout) });
      await answer.text();
      return answer.status;
    } catch {
      return 503;
    }
  },
};
const FAULTS = {
  503: { url: `${BACKEND}/down` },
  refused: { url: CLOSED_BACKEND },
  timeout: { url: `${BACKEND}/hang`, timeoutMs: TIMEOUT_MS },
};

for (const [client, tryOnce] of Object.entries(CLIENTS))
  for (const [fault, { url, timeoutMs }] of Object.entries(FAULTS))
    exports[`${client}-${fault}`] = () => ({
      async handle(request, response) {
        for (let attempt = 0; attempt < 3; attempt++)
          response.statusCode = await tryOnce(url + request.url, timeoutMs);
        response.end();
      },
    });

exports.grpc = async () => {
  const { connect, serve } = require('./grpc.cjs');
  const backend = connect(GRPC_BACKEND);
  return { port: (await serve((call, answer) => backend.get(call.request, answer))).port };
};

exports.timer = () => ({
  run: (count) =>
    new Promise((resolve) => {
      let left = count;
      for (let at = 0; at < count; at++) setTimeout(() => --left === 0 && resolve(), 1);
    }),
});

exports.job = (telemetry) => {
  const { Queue, Worker } = require('bullmq');
  const options = { connection: { host: '127.0.0.1', port: Number(REDIS_PORT) }, telemetry };
  const queue = new Queue(`jobs-${process.pid}`, options);
  const worker = new Worker(queue.name, (job) => get(`/items/${job.id}`), { ...options, concurrency: 16 });
  return {
    run: (count) =>
      new Promise((resolve) => {
        let left = count;
        worker.removeAllListeners('completed').on('completed', () => --left === 0 && resolve());
        queue.addBulk(Array(count).fill({ name: 'job', opts: { removeOnComplete: true } }));
      }),
  };
};

Object.assign(exports, require('./drivers.cjs'));
