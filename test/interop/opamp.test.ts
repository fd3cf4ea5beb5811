// Both ends of control against opamp-go, the protocol's reference implementation.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { PATIENCE, startService } from '../support/agent-process.js';
import { launchCollector } from '../support/collector.js';
import { CONTROL, operatorOf } from '../support/control.js';
import { findProgram } from '../support/programs.js';
import { built, run } from './cache.js';

const go = findProgram('go');
const soon = (check) => vi.waitFor(check, PATIENCE);

describe.skipIf(!go)('opamp-go', () => {
  let folder;
  beforeAll(async () => {
    folder = await built(join(__dirname, 'opamp'), (cwd) => run(go, ['build', '-o', 'peer'], { cwd }));
  });

  function startPeer(...args) {
    const child = spawn(join(folder, 'peer'), args, { stdio: ['pipe', 'pipe', 'inherit'] });
    onTestFinished(() => void child.kill());
    const lines = [];
    createInterface(child.stdout).on('line', (line) => lines.push(JSON.parse(line)));
    return { child, lines };
  }

  it.each(['ws', 'http'])(
    "as a client over %s takes the collector's order, and its undoing",
    async (scheme) => {
      const collector = await launchCollector({ env: { ...CONTROL, STORMGAUGE_INGEST_TOKEN: 'for-spans' } });
      onTestFinished(() => collector.stop());
      const operator = operatorOf(collector);
      const { child, lines } = startPeer(
        'client',
        `${collector.url.replace('http', scheme)}/v1/opamp`,
        'for-spans',
      );
      await soon(() => expect(lines).toHaveLength(1));
      expect(await operator.connected()).toMatchObject([{ service: 'gopher', mode: null }]);

      const { id } = await operator.give({ dependency: 'db', service: 'gopher' });
      await soon(async () =>
        expect((await operator.order(id)).instances).toEqual({ connected: 1, applied: 1 }),
      );
      await operator.undo(id);
      await soon(async () => expect((await operator.connected())[0].orders).toEqual([]));
      await soon(() => expect(lines).toHaveLength(3));
      expect(lines).toMatchObject([
        { orders: [] },
        { orders: [{ id, action: 'stop-retries', dependencies: ['db'] }] },
        { orders: [] },
      ]);

      child.stdin.end();
      expect(await once(child, 'exit')).toEqual([0, null]);
      if (scheme === 'ws') await soon(async () => expect((await operator.get('agents')).agents).toEqual([]));
    },
  );

  it('as a server reads the agent, which applies an allowed order and rejects another', async () => {
    const { child, lines } = startPeer('server');
    const url = await soon(() => lines[0].url);
    const app = await startService({ env: { STORMGAUGE_CONTROL_URL: url } });
    onTestFinished(() => app.stop());
    await soon(() => expect(lines).toHaveLength(2));
    expect(lines[1].agentDescription.identifyingAttributes).toContainEqual({
      key: 'service.name',
      value: { stringValue: 'app' },
    });

    for (const [action, status, inForce] of [
      ['protect', 'RemoteConfigStatuses_APPLIED', ['protect']],
      ['run-code', 'RemoteConfigStatuses_FAILED', []],
    ]) {
      const offer = JSON.stringify({
        orders: [{ id: action, action, dependencies: ['db'], remainingMs: 60_000 }],
      });
      const lastRemoteConfigHash = createHash('sha256').update(offer).digest('base64');
      child.stdin.write(`${offer}\n`);
      const answer = await soon(() => {
        const found = lines.find(
          (line) => line.remoteConfigStatus?.lastRemoteConfigHash === lastRemoteConfigHash,
        );
        expect(found).toBeDefined();
        return found;
      });
      expect(answer.remoteConfigStatus.status).toBe(status);
      expect(JSON.parse(atob(answer.effectiveConfig.configMap.configMap.stormgauge.body)).orders).toEqual(
        inForce,
      );
    }
    expect(lines.slice(1).map(({ sequenceNum = 0 }) => Number(sequenceNum))).toEqual([
      ...lines.slice(1).keys(),
    ]);
  });
});
