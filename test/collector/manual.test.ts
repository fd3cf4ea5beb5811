/** Keeps docs/collector.md true to the code. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { addCollect } from '../../src/cli/collect.js';
import { limitsSection } from '../../src/collector/limits.js';
import { settingsSchema } from '../../src/collector/settings.js';
import { parseSettings } from '../../src/conventions/settings-file.js';

const manual = readFileSync(join(__dirname, '../../docs/collector.md'), 'utf8');

function collectCommand() {
  const program = new Command().exitOverride();
  addCollect(program);
  return program.commands[0];
}

it("the manual's example is valid", () => {
  const example = /```yaml\n(.*?)```/s.exec(manual)[1];
  expect(() => parseSettings(example, settingsSchema, 'collector.yml')).not.toThrow();
});

it('the manual lists every flag and key, and every limit with its default', () => {
  const flags = collectCommand().options.map(({ long }) => long);
  for (const name of [...flags, ...Object.keys(settingsSchema.in.shape)])
    expect(manual).toContain(`\`${name}\``);
  const rows = /## Limits(.*?)\n## /s.exec(manual)[1].matchAll(/^\| `(\w+)` \| `(\w+)` \|/gm);
  const documented = parse([...rows].map(([, key, value]) => `${key}: ${value}`).join('\n'));
  expect(Object.keys(documented)).toEqual(Object.keys(limitsSection.in.shape));
  expect(limitsSection.parse(documented)).toEqual(limitsSection.parse({}));
});

it('the manual gives the defaults of the store', () => {
  const rows = /## Storage(.*)/s.exec(manual)[1].matchAll(/^\| `(\w+)` \| `(\w+)` \|/gm);
  const store = parse([...rows].map(([, key, value]) => `${key}: ${value}`).join('\n'));
  const defaults = settingsSchema.parse({}).store;
  expect(Object.keys(store)).toHaveLength(Object.keys(defaults).length);
  expect(settingsSchema.parse({ store }).store).toEqual(defaults);
});
