// Builds and starts programs in the installed copy of `workspace/`. None of them may reach past loopback.
import { dirname, join } from 'node:path';
import { inject, vi } from 'vitest';
import { run } from '../interop/cache.js';
import { startServer } from '../interop/server.js';
import { unusedPort } from '../support/database-server.js';

/** Undefined if there is no Node that the applications run on. */
export const workspace = inject('workspace');
export const inWorkspace = (...path) => join(workspace.folder, ...path);

/** Each of these is on by default, and calls its makers. */
const NO_UPLINKS = {
  NEXT_TELEMETRY_DISABLED: '1',
  NEXT_IGNORE_INCORRECT_LOCKFILE: '1',
  CHECKPOINT_DISABLE: '1',
  CHECK_VERSION: 'false',
  SEND_TELEMETRY: 'false',
  DD_INSTRUMENTATION_TELEMETRY_ENABLED: 'false',
  DD_REMOTE_CONFIGURATION_ENABLED: 'false',
  DD_CRASHTRACKING_ENABLED: 'false',
  DD_FEATURE_FLAGS_ENABLED: 'false',
  OTEL_NODE_RESOURCE_DETECTORS: 'env',
};

const environment = (env) => ({
  PATH: dirname(workspace.node),
  HOME: `${workspace.folder}-home`,
  ...NO_UPLINKS,
  ...env,
});

export const runNode = (cwd, args, env = {}) => run(workspace.node, args, { cwd, env: environment(env) });

/** Starts a server on the port in `PORT`, and waits until it answers. */
export async function startApp(cwd, args, env) {
  const [port, metricsPort] = [await unusedPort(), await unusedPort()];
  const ports = { PORT: port, STORMGAUGE_METRICS_PORT: metricsPort };
  const server = startServer(workspace.node, args, {
    cwd,
    env: environment({ NODE_ENV: 'production', ...ports, ...env }),
  });
  const url = `http://127.0.0.1:${port}`;
  let hasExited = false;
  server.exited.then(() => {
    hasExited = true;
  });
  const answers = () =>
    fetch(`${url}/ready`).then(
      (response) => response.arrayBuffer(),
      () => false,
    );
  await vi.waitUntil(() => hasExited || answers(), { timeout: 180_000, interval: 250 }).catch(server.stop);
  if (hasExited) throw new Error(`${args.join(' ')} did not start:\n${server.output()}`);
  const agent = (path) => fetch(`http://127.0.0.1:${metricsPort}${path}`);
  return {
    url,
    output: server.output,
    stop: server.stop,
    hasExited: () => hasExited,
    status: async () => (await agent('/status')).json(),
    metrics: async () => (await agent('/metrics')).text(),
  };
}
