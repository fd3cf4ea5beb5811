import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { RULE_FILES } from '../../alerts/src/files.js';
import { findProgram } from '../support/programs.js';

const ALERTS = join(__dirname, '../../alerts');
const read = (path) => readFileSync(join(ALERTS, path), 'utf8');
const alerts = Object.values(RULE_FILES)
  .flatMap((text) => parse(text).groups[0].rules)
  .filter((rule) => rule.alert);
const testFiles = readdirSync(join(ALERTS, 'tests')).map((name) => join('tests', name));
const promtool = findProgram('promtool');

it('keeps the rule files as `npm run generate` writes them', () => {
  for (const [name, text] of Object.entries(RULE_FILES)) expect(read(name)).toBe(text);
});

it('links every alert to a runbook that exists', () => {
  for (const { alert, annotations } of alerts) {
    const [path, anchor] = annotations.runbook_url.split('#');
    expect(read(join('..', path))).toContain(`\n## ${alert}\n`);
    expect(anchor).toBe(alert.toLowerCase());
  }
});

it("begins each runbook with its alert's severity", () => {
  const runbooks = read('../docs/runbooks.md').toLowerCase();
  for (const { alert, labels } of alerts)
    expect(runbooks).toContain(`## ${alert.toLowerCase()}\n\n**${labels?.severity ?? ''}`);
});

it('has a unit test in which each alert fires', () => {
  const fired = testFiles
    .flatMap((path) => parse(read(path)).tests)
    .flatMap((test) => test.promql_expr_test ?? [])
    .flatMap((check) => check.exp_samples.map((sample) => /alertname="(\w+)"/.exec(sample.labels)?.[1]));
  expect(alerts.map((rule) => rule.alert).filter((name) => !fired.includes(name))).toEqual([]);
});

describe.skipIf(!promtool)('promtool', () => {
  it.each([
    ['check', 'rules', ...Object.keys(RULE_FILES)],
    ...testFiles.map((path) => ['test', 'rules', path]),
  ])('passes %s %s %s', (...args) => {
    const { status, stdout, stderr } = spawnSync(promtool, args, { cwd: ALERTS, encoding: 'utf8' });
    expect(status, stdout + stderr).toBe(0);
  });
});
