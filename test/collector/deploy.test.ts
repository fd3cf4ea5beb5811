/** Keeps deploy/ and docs/collector.md true to the code. */
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { expect, it } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { addCollect } from '../../src/cli/collect.js';
import { limitsSection } from '../../src/collector/limits.js';
import { settingsSchema } from '../../src/collector/settings.js';
import { parseSettings } from '../../src/conventions/settings-file.js';
import { findProgram } from '../support/programs.js';

const promtool = findProgram('promtool');
const pathOf = (name) => join(__dirname, '../..', name);
const textOf = (name) => readFileSync(pathOf(name), 'utf8');

const compose = parse(textOf('deploy/compose/compose.yml'));
const manual = textOf('docs/collector.md');

function collectCommand() {
  const program = new Command().exitOverride();
  addCollect(program);
  return program.commands[0];
}

it('the image, Compose and Kubernetes pass only flags that exist', () => {
  const [deployment] = parseAllDocuments(textOf('deploy/fleet/collectors.k8s.yml'));
  for (const args of [
    JSON.parse(/^CMD (.*)/m.exec(textOf('deploy/Dockerfile'))[1]),
    compose.services.collector.command.split(' '),
    deployment.toJS().spec.template.spec.containers[0].args,
  ])
    expect(collectCommand().parseOptions(args)).toEqual({ operands: ['collect'], unknown: [] });
});

it('Compose mounts only files that exist', () => {
  const mounts = Object.values(compose.services).flatMap(({ volumes }) =>
    volumes.map((volume) => volume.split(':')[0]),
  );
  const files = mounts.filter((mount) => !(mount in compose.volumes));
  expect(files.filter((file) => !existsSync(pathOf(join('deploy/compose', file))))).toEqual([]);
});

it("the shipped configurations, and the manual's example, are valid", () => {
  const example = /```yaml\n(.*?)```/s.exec(manual)[1];
  for (const text of [textOf('deploy/compose/collector.yml'), textOf('deploy/fleet/collector.yml'), example])
    expect(() => parseSettings(text, settingsSchema, 'collector.yml')).not.toThrow();
});

it.skipIf(!promtool).each(['compose', 'fleet'])(
  "promtool accepts the %s's Prometheus configuration",
  (folder) => {
    const file = pathOf(`deploy/${folder}/prometheus.yml`);
    expect(
      execFileSync(promtool, ['check', 'config', '--syntax-only', file], { encoding: 'utf8' }),
    ).toContain('SUCCESS');
  },
);

it('the manual lists every flag and key, and every limit with its default', () => {
  const flags = collectCommand().options.map(({ long }) => long);
  for (const name of [...flags, ...Object.keys(settingsSchema.in.shape)])
    expect(manual).toContain(`\`${name}\``);
  const rows = /## Limits(.*?)\n## /s.exec(manual)[1].matchAll(/^\| `(\w+)` \| `(\w+)` \|/gm);
  const documented = parse([...rows].map(([, key, value]) => `${key}: ${value}`).join('\n'));
  expect(Object.keys(documented)).toEqual(Object.keys(limitsSection.in.shape));
  expect(limitsSection.parse(documented)).toEqual(limitsSection.parse({}));
});
