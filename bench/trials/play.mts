/** Plays one world in a process of its own, on the virtual clock. */
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
export const AGENT = ['--import', here('../../dist/register.js')];
export const PEER = ['--import', here('peer.mjs')];

export async function playWorld(seed: number, nodeArguments: string[], env: Record<string, string>) {
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ['-r', here('clock.cjs'), ...nodeArguments, here('world.mjs'), String(seed)],
    { env: { STORMGAUGE_METRICS_PORT: 'off', OTEL_NODE_RESOURCE_DETECTORS: 'env', ...env } },
  );
  return JSON.parse(stdout);
}
