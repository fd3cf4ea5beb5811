// Keeps what forward.yml sends to stormgauge, so that a wrong alert can be looked into with `stormgauge replay`.
import { appendFileSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startDependency } from '../../support/mock-dependency.js';

export async function startRecorder() {
  const file = join(mkdtempSync(join(tmpdir(), 'stormgauge-recording-')), 'spans.jsonl');
  const server = await startDependency(({ body }) => {
    appendFileSync(file, `${JSON.stringify({ receivedAtMs: Date.now(), ...JSON.parse(body) })}\n`);
    return 204;
  });
  const overrides = {
    exporters: { 'otlp_http/recorder': { endpoint: server.url, encoding: 'json', compression: 'none' } },
    service: {
      pipelines: { 'traces/stormgauge': { exporters: ['otlp_http/stormgauge', 'otlp_http/recorder'] } },
    },
  };
  return { file, overrides, stop: server.close };
}
