// The process that is measured. It runs one of workloads.cjs, and tells its parent what it has used.
const { once } = require('node:events');

async function start() {
  const workload = await require('./workloads.cjs')[process.argv[2]](globalThis.bullmqTelemetry);
  const server =
    workload.handle && require('node:http').createServer({ keepAliveTimeout: 0 }, workload.handle);
  if (server) await once(server.listen(0, '127.0.0.1'), 'listening');
  process.on('message', async (wanted) => {
    if (typeof wanted === 'number') await workload.run(wanted);
    if (wanted === 'heap') globalThis.gc();
    const { user, system } = process.cpuUsage();
    process.send({ cpuMs: (user + system) / 1000, ...(wanted === 'heap' && process.memoryUsage()) });
  });
  process.send({ port: server?.address().port ?? workload.port });
}

process.on('disconnect', () => process.exit());
start();
