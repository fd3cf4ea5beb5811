import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { corpusFile } from '../support/corpus.js';

const folder = mkdtempSync(join(tmpdir(), 'stormgauge-'));
afterAll(() => rmSync(folder, { recursive: true }));
const simulate = (...args) =>
  spawnSync(process.execPath, [resolve('dist/cli.js'), 'simulate', ...args], {
    cwd: folder,
    encoding: 'utf8',
  });

it('drafts a topology from traces, and compares a configuration with what they show', () => {
  const draft = simulate('--from', corpusFile('three-tier-dead-leaf')).stdout;
  expect(draft).toMatch(/workers: .*# GUESS/);
  writeFileSync(join(folder, 'topology.yaml'), draft);
  writeFileSync(
    join(folder, 'new.yaml'),
    'mode: protect\ndependencies:\n  elsewhere: {}\ninbound: { shedding: adaptive }\n',
  );
  const { stdout, stderr } = simulate('topology.yaml', '--config', 'new.yaml', '--json');
  const [today, proposed] = JSON.parse(stdout).variants;
  expect(today.phases.baseline.success).toBe(1);
  // The storm takes a moment to build, so its mean is a little under 64.
  expect(today.phases.fault.load).toBeGreaterThan(56);
  expect(today.phases.fault.load).toBeLessThan(66);
  // The draft has about two users a second, so the probes alone are twice the usual load.
  expect(proposed.phases.fault.load).toBeLessThan(2.5);
  expect(stderr).toContain('"elsewhere" matches no service');
  expect(stderr).toContain('leaves out "inbound"');
});

it("keeps a user's text as text, in the terminal and the report", () => {
  const title = '<img src=x>\\e[31m';
  writeFileSync(
    join(folder, 'odd.yaml'),
    `title: "${title}"\nduration: 2s\nusers: { to: a, perSecond: 5 }\nservices: { a: {} }`,
  );
  const { stdout } = simulate('odd.yaml', '--html', 'odd.html');
  expect(stdout).toMatch(/today +1×/);
  expect(stdout).not.toContain('\u001b');
  expect(readFileSync(join(folder, 'odd.html'), 'utf8')).not.toContain('<img');
});

it('names a file that it cannot read, and exits 2', () => {
  expect(simulate('absent.yaml')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('absent.yaml'),
  });
});

it('leaves out the charts and the column that a single burst cannot fill', () => {
  expect(simulate('herd', '--html', 'herd.html').stdout).not.toMatch(/Recovery|Users served/);
  expect(readFileSync(join(folder, 'herd.html'), 'utf8').match(/<div data-chart/g)).toHaveLength(1);
});
