/** What a user would run in the collector's place: the OpenTelemetry Collector with its service graph connector. */
import { execFileSync, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const BUILD = fileURLToPath(new URL('../../test/interop/otelcol/build.sh', import.meta.url));
const TICKS_PER_SECOND = 100;
const FREE_PORT = { endpoint: '127.0.0.1:0' };

/** Its store is large enough to drop no edge, and keeps one as long as the measured collector keeps a span. */
const CONFIG = {
  receivers: { otlp: { protocols: { grpc: FREE_PORT, http: FREE_PORT } } },
  connectors: { servicegraph: { store: { ttl: '10s', max_items: 2_000_000 } } },
  exporters: { nop: {} },
  service: {
    telemetry: { metrics: { level: 'none' } },
    pipelines: {
      traces: { receivers: ['otlp'], exporters: ['servicegraph'] },
      metrics: { receivers: ['servicegraph'], exporters: ['nop'] },
    },
  },
};

/** It needs Go to build, once, and Linux's `/proc` for its CPU time. */
export async function startPeer() {
  const program = execFileSync(BUILD, ['servicegraph'], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const child = spawn(program.trim(), ['--config=env:CONFIG'], { env: { CONFIG: JSON.stringify(CONFIG) } });
  const stop = () => child.kill('SIGKILL');
  process.once('exit', stop);
  let log = '';
  await new Promise<void>((resolve, reject) => {
    child.on('close', () => reject(new Error(`The OpenTelemetry Collector did not start:\n${log}`)));
    child.stderr.on('data', (chunk) => {
      log += chunk;
      if (log.includes('Everything is ready')) resolve();
    });
  });
  const portOf = (protocol: string) =>
    Number(new RegExp(`Starting ${protocol} server.*"endpoint": ".+?:(\\d+)"`).exec(log)[1]);
  return {
    url: `http://127.0.0.1:${portOf('HTTP')}`,
    grpcPort: portOf('GRPC'),
    cpuSeconds() {
      const fields = readFileSync(`/proc/${child.pid}/stat`, 'utf8').split(') ')[1].split(' ');
      return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
    },
    stop,
  };
}
