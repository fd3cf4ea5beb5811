// Runs an application under the built agent, in a folder where `stormgauge` and our dependencies resolve.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { vi } from 'vitest';

export const ROOT = resolve(__dirname, '../..');
export const PATIENCE = { timeout: 30_000, interval: 20 };

/** A project folder with these files. Packages installed in `project` come before ours. The caller removes it. */
export function makeProject(files, project = ROOT) {
  const folder = mkdtempSync(join(tmpdir(), 'stormgauge-'));
  mkdirSync(join(folder, 'node_modules'));
  const packages = [ROOT, project].flatMap((each) => {
    const modules = realpathSync(join(each, 'node_modules'));
    return readdirSync(modules).map((name) => [name, join(modules, name)] as const);
  });
  for (const [name, path] of new Map(packages))
    if (name !== 'stormgauge') symlinkSync(path, join(folder, 'node_modules', name));
  for (const name of ['stormgauge', 'stormgauge-agent'])
    symlinkSync(ROOT, join(folder, 'node_modules', name));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

/**
 * Starts the first of `files`. Tracing is off unless `collector` is a URL, and the metrics port is a free one.
 * `config` is the text of a configuration file; `flags: []` runs without the agent.
 */
export function launch({
  files,
  mode = 'observe',
  config = undefined,
  collector = undefined,
  env = {},
  flags = ['--import', 'stormgauge/register'],
  project = ROOT,
  node = process.execPath,
}) {
  const folder = makeProject(config === undefined ? files : { ...files, 'stormgauge.yaml': config }, project);
  const child = spawn(node, [...flags, Object.keys(files)[0]], {
    cwd: folder,
    env: {
      PATH: process.env.PATH,
      OTEL_SERVICE_NAME: 'app',
      OTEL_NODE_RESOURCE_DETECTORS: 'env',
      STORMGAUGE_MODE: mode,
      STORMGAUGE_METRICS_PORT: '0',
      ...(config !== undefined && { STORMGAUGE_CONFIG: 'stormgauge.yaml' }),
      ...(collector
        ? { OTEL_EXPORTER_OTLP_ENDPOINT: collector, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' }
        : { OTEL_TRACES_EXPORTER: 'none' }),
      ...env,
    },
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name].on('data', (chunk) => {
      output[name] += chunk;
    });
  const exited = once(child, 'close').then(async ([code, signal]) => {
    // On a busy disk, a blocking removal would stall the mock servers of the tests that run beside this one.
    await rm(folder, { recursive: true, force: true });
    return { code, signal };
  });

  /** The pattern's first group, once the stream has printed it. */
  const printed = (pattern, stream = 'stdout') =>
    vi.waitFor(() => {
      const match = pattern.exec(output[stream]);
      if (!match) throw new Error(`No ${pattern} on ${stream}.\n${output.stdout}\n${output.stderr}`);
      return match[1];
    }, PATIENCE);
  const read = async (path) => fetch((await printed(/metrics at (\S+)\/metrics/, 'stderr')) + path);
  const metricsText = async () => (await read('/metrics')).text();

  return {
    child,
    folder,
    output,
    exited,
    printed,
    metricsText,
    status: async () => (await read('/status')).json(),
    /** The sum of the series of `stormgauge_NAME` that have these labels. */
    metric: async (name, labels = {}) => sumOf(await metricsText(), `stormgauge_${name}`, labels),
    /** Apart from the notices of where metrics are served, and of whose SDK takes the spans. */
    warnings: () =>
      output.stderr.split('\n').filter((line) => /^stormgauge: (?!metrics at|.* SDK takes)/.test(line)),
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}

export function sumOf(text, name, labels = {}) {
  return text
    .split('\n')
    .filter((line) => line.startsWith(`${name}{`))
    .filter((line) => Object.entries(labels).every(([key, value]) => line.includes(`${key}="${value}"`)))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

const SERVICE = `
globalThis.require = require;
globalThis.sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const server = require('node:http').createServer((request, response) => {
  let body = '';
  request.on('data', (chunk) => { body += chunk; }).on('end', async () => {
    const { source, input } = JSON.parse(body);
    let answer;
    try {
      answer = { value: await (0, eval)(source)(input, { request, response }) };
    } catch (error) {
      response.statusCode = 503;
      const { name, message, code, reason, dependency } = error;
      answer = { error: { name, message, code, reason, dependency } };
    }
    if (!response.writableEnded) response.end(JSON.stringify(answer));
  });
});
server.listen(0, '127.0.0.1', () => console.log('listening', server.address().port));
`;

/**
 * A service whose handler is whatever a test sends it, so that many cases can share one process. The handler
 * travels as text: it sees `require`, `sleep` and its two arguments, and nothing of the test around it.
 */
export async function startService({ prelude = '', files = {}, ...options } = {}) {
  const app = launch({ files: { 'service.cjs': prelude + SERVICE, ...files }, ...options });
  const url = `http://127.0.0.1:${await app.printed(/listening (\d+)/)}`;

  /** Gives the handler's `value`, or its `error` with status 503. */
  async function handle(handler, input = undefined, init = {}) {
    const body = JSON.stringify({ source: `(${handler})`, input });
    const response = await fetch(url, { method: 'POST', body, ...init }).catch((cause) => {
      throw new Error(`The service did not answer.\n${app.output.stderr}`, { cause });
    });
    return {
      status: response.status,
      headers: response.headers,
      ...JSON.parse((await response.text()) || '{}'),
    };
  }

  async function run(handler, input = undefined, init = {}) {
    const { value, error } = await handle(handler, input, init);
    if (error) throw Object.assign(new Error(), error);
    return value;
  }
  return { ...app, url, handle, run };
}
