import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'vitest';
import { launchCollector } from '../../support/collector.js';
import { temporaryFolder } from '../notify/fixtures.js';

async function launchIn(home, onTestFinished) {
  const collector = await launchCollector({ env: { HOME: home, LOCALAPPDATA: home } });
  onTestFinished(() => collector.stop('SIGKILL'));
  await collector.get('/readyz');
  return collector;
}

describe.concurrent('with no --data', () => {
  it('says where it keeps its data, shares that with no other collector, and finds it again', async ({
    expect,
    onTestFinished,
  }) => {
    const home = temporaryFolder(onTestFinished);
    const first = await launchIn(home, onTestFinished);
    const second = await launchIn(home, onTestFinished);
    await first.post('/api/v1/silences', { dependency: 'db', forMs: 600_000 });
    await Promise.all([first.stop(), second.stop()]);
    const [folder, other] = [first, second].map(({ logs }) => logs.find((line) => line.data).data);
    expect(folder.startsWith(home)).toBe(true);
    if (process.platform === 'linux') expect(folder).toBe(join(home, '.local/state/stormgauge/port-0'));
    expect(other).not.toBe(folder);

    const again = await launchIn(home, onTestFinished);
    expect((await again.get('/api/v1/silences')).silences).toMatchObject([{ dependency: 'db' }]);
  });

  it('runs from memory, and warns, in a home that cannot be written', async ({ expect, onTestFinished }) => {
    // Permissions would not stop root.
    const home = join(temporaryFolder(onTestFinished), 'file');
    writeFileSync(home, '');
    const collector = await launchIn(home, onTestFinished);
    expect(collector.logs[0]).toMatchObject({ level: 'warn', reason: expect.stringContaining('--data') });
  });
});
