/** Starts `stormgauge collect` from dist/ in a process of its own, on free loopback ports. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

// Benchmarks load this through tsx, which gets `__dirname` wrong.
const CLI = join(__filename, '../../../dist/cli.js');

interface LaunchOptions {
  args?: string[];
  /** The configuration file's content. */
  settings?: object;
  /** The process inherits no other variables. */
  env?: Record<string, string>;
  /** Without it, or a home of the test's own in `env`, nothing is written to disk. */
  data?: string;
  nodeArgs?: string[];
}

export type LaunchedCollector = Awaited<ReturnType<typeof launchCollector>>;

export async function launchCollector({
  args = [],
  settings = {},
  env = {},
  data,
  nodeArgs = [],
}: LaunchOptions = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'stormgauge-collector-'));
  const config = join(folder, 'collector.json');
  writeFileSync(config, JSON.stringify(settings));
  const hasHome = 'HOME' in env || 'XDG_STATE_HOME' in env || args.includes('--data');
  const storage = data ? ['--data', data] : hasHome ? [] : ['--in-memory'];
  const flags = ['--port', '0', '--config', config, ...storage, ...args];
  const child = fork(CLI, ['collect', ...flags], { env, execArgv: nodeArgs, silent: true });
  const exited = once(child, 'close');
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  child.once('exit', () => process.off('exit', kill));

  const logs = [];
  let stderr = '';
  child.stderr.on('data', (chunk) => {
    stderr += chunk;
  });
  const { url, port, grpcPort } = await new Promise<{ url: string; port: number; grpcPort: number }>(
    (resolve, reject) => {
      createInterface(child.stdout).on('line', (line) => {
        logs.push(JSON.parse(line));
        if (logs.at(-1).msg === 'listening') resolve(logs.at(-1));
      });
      exited.then(([code]) => reject(new Error(`The collector exited with ${code}: ${stderr}`)));
    },
  ).finally(() => rmSync(folder, { recursive: true }));

  const read = async (path: string) => {
    const token = env.STORMGAUGE_READ_TOKEN;
    const response = await fetch(url + path, { headers: token ? { authorization: `Bearer ${token}` } : {} });
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
    return response;
  };
  const metrics = async () => (await read('/metrics')).text();

  return {
    url,
    port,
    grpcPort,
    process: child,
    /** Each line so far, parsed. */
    logs,
    stderr: () => stderr,
    get: async (path: string) => (await read(path)).json(),
    /** Posts JSON to the API, with the control token if there is one. */
    async post(path: string, body: object) {
      const response = await fetch(url + path, {
        method: 'POST',
        body: JSON.stringify(body),
        headers: {
          'content-type': 'application/json',
          authorization: `Bearer ${env.STORMGAUGE_CONTROL_TOKEN}`,
        },
      });
      if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
      return response.json();
    },
    metrics,
    /** The sum of a metric's series that have these labels. */
    metric: async (name: string, labels: Record<string, string> = {}) => sumOf(await metrics(), name, labels),
    /** Posts one OTLP request: text as JSON, bytes as protobuf. */
    send: (body: string | Uint8Array, headers: Record<string, string> = {}) =>
      fetch(`${url}/v1/traces`, {
        method: 'POST',
        body,
        headers: {
          'content-type': typeof body === 'string' ? 'application/json' : 'application/x-protobuf',
          ...headers,
        },
      }),
    /** Resolves to the exit code. */
    async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
      child.kill(signal);
      return (await exited)[0];
    },
  };
}

function sumOf(exposition: string, name: string, labels: Record<string, string>): number {
  return exposition
    .split('\n')
    .filter((line) => line.startsWith(`${name}{`) || line.startsWith(`${name} `))
    .filter((line) => Object.entries(labels).every(([key, value]) => line.includes(`${key}="${value}"`)))
    .reduce((sum, line) => sum + Number(line.slice(line.lastIndexOf(' '))), 0);
}
