import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it, vi } from 'vitest';
import { PATIENCE, startService } from '../../support/agent-process.js';
import { startDependency } from '../../support/mock-dependency.js';

const EDITS = {
  'written in place': (path, text) => writeFileSync(path, text),
  'renamed over': (path, text) => {
    writeFileSync(`${path}.new`, text);
    renameSync(`${path}.new`, path);
  },
  'swapped by symlink': (path, text) => {
    mkdirSync(`${path}.data`);
    writeFileSync(`${path}.data/file`, text);
    symlinkSync(`${path}.data/file`, `${path}.link`);
    renameSync(`${path}.link`, path);
  },
  'saved as UTF-16': (path, text) => writeFileSync(path, `\ufeff${text}\r\n`, 'utf16le'),
};

async function start(options, onTestFinished) {
  const service = await startService(options);
  onTestFinished(service.stop);
  return { ...service, path: join(service.folder, 'stormgauge.yaml') };
}

describe.concurrent('the configuration file', () => {
  it('switches the mode of a running service, however it is saved', async ({ expect, onTestFinished }) => {
    const service = await start({ mode: 'protect', config: 'defaults: {retry: {limit: 1}}' }, onTestFinished);
    const db = await startDependency(503);
    onTestFinished(db.close);
    const twice = async () => {
      const before = db.requests.length;
      await service.handle((url) => fetch(url).then(() => fetch(url)), db.url);
      return db.requests.length - before;
    };
    expect(await twice()).toBe(1);
    for (const [index, edit] of Object.values(EDITS).entries()) {
      const mode = ['observe', 'protect', 'off', 'protect'][index];
      edit(service.path, `mode: ${mode}\ndefaults: {retry: {limit: 1}}`);
      await vi.waitFor(async () => expect((await service.status()).mode).toBe(mode), {
        ...PATIENCE,
        interval: 200,
      });
      expect(await twice()).toBe(mode === 'protect' ? 1 : 2);
    }
  });

  it('keeps what is valid of a file with typos at start-up', async ({ expect, onTestFinished }) => {
    const config = `mode: protect
defalts: {}
defaults: { timeout: 2s, retry: { atempts: 3 } }
dependencies:
  stock: { match: stock.internal, retry: { limit: 2 } }
  payments: { match: pay.internal, timeout: soon }
  mail: { mach: mail.internal }
  search: { match: [search.internal, 'not a host'], mode: off }`;
    const service = await start({ config }, onTestFinished);
    expect(await service.status()).toMatchObject({
      mode: 'protect',
      defaults: { timeoutMs: 2000 },
      configuration: { error: expect.stringContaining(':2: defalts: unknown key. Did you mean "defaults"?') },
      dependencies: [
        { name: 'stock', mode: 'protect', policy: { retry: { limit: 2 } } },
        { name: 'payments', mode: 'observe' },
        { name: 'mail', mode: 'observe' },
        { name: 'search', mode: 'off' },
      ],
    });
    expect(await service.metric('config_faults')).toBeGreaterThanOrEqual(5);
    writeFileSync(service.path, 'mode: protect');
    await vi.waitFor(async () => expect(await service.metric('config_faults')).toBe(0), {
      ...PATIENCE,
      interval: 200,
    });
  });

  it.for(['mode: [', 'mode: obsrve'])(
    'runs under observe after %j at start-up',
    async (config, { expect, onTestFinished }) => {
      const service = await start({ mode: 'protect', config }, onTestFinished);
      expect([(await service.status()).mode, await service.metric('config_faults')]).toEqual(['observe', 1]);
    },
  );

  it('keeps the last good settings when it goes wrong or missing', async ({ expect, onTestFinished }) => {
    const service = await start({ config: 'mode: protect' }, onTestFinished);
    writeFileSync(service.path, 'mode: [');
    await service.printed(/(last good settings)/, 'stderr');
    rmSync(service.path);
    await service.printed(/(cannot read STORMGAUGE_CONFIG)/, 'stderr');
    expect((await service.status()).mode).toBe('protect');
    expect(service.warnings()).toHaveLength(2);
  });
});
