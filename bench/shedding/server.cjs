// A Fastify server of known capacity, under one defence. Like most, it finishes work whose caller has left.
const { defence, work, workers } = JSON.parse(process.argv[2]);
const app = require('fastify')();

let busy = 0;
const waiting = [];
function startWaiting() {
  while (busy < workers && waiting.length > 0) {
    const { workMs, done } = waiting.shift();
    busy++;
    setTimeout(() => {
      busy--;
      done();
      startWaiting();
    }, workMs);
  }
}

const WORK = {
  waits: (workMs) =>
    new Promise((done) => {
      waiting.push({ workMs, done });
      startWaiting();
    }),
  burns: (workMs) => {
    for (const untilMs = performance.now() + workMs; performance.now() < untilMs; );
  },
};

const DEFENCES = {
  none: () => {},
  // The thresholds of its own documentation's example. It has no defaults.
  'under-pressure': () =>
    app.register(require('@fastify/under-pressure'), {
      maxEventLoopDelay: 1000,
      maxEventLoopUtilization: 0.98,
    }),
  stormgauge: () => app.register(require('../../dist/fastify.js'), { shedding: 'adaptive' }),
  'stormgauge, fair': () =>
    app.register(require('../../dist/fastify.js'), {
      shedding: 'adaptive',
      client: (request) => request.headers['x-api-key'],
      clientConcurrency: workers,
      clientRetries: true,
    }),
};

async function main() {
  await DEFENCES[defence]();
  app.get('/:route/:id', async (request) => {
    await WORK[work](Number(request.query.ms));
    return 'ok';
  });
  process.send(await app.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }));
}
process.on('disconnect', () => process.exit());
main();
