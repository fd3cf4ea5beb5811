import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parseAgentSettings } from '../../../src/agent/config/parse.js';
import { jsonSchema } from '../../../src/agent/config/schema.js';
import { defaultSettings } from '../../../src/agent/config/settings.js';

const read = (page) => readFileSync(`docs/${page}.md`, 'utf8');
const examplesIn = (page) => [...read(page).matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text);
const parse = (text) => parseAgentSettings(text, 'example', 'observe');

it.each(['configuration', 'rollout'])('every example in docs/%s.md is valid', (page) => {
  expect(examplesIn(page).map(parse)).not.toEqual([]);
});

it('the manual shows the true defaults', () => {
  expect(parse(examplesIn('configuration').at(-1)).defaults).toEqual(defaultSettings('observe').defaults);
});

it('the manual names every key', () => {
  const keysOf = (node) =>
    typeof node === 'object' && node !== null
      ? [...Object.keys(node.properties ?? {}), ...Object.values(node).flatMap(keysOf)]
      : [];
  // The keys of `inbound` have a page of their own.
  const properties = { ...jsonSchema().properties, inbound: {} };
  const text = read('configuration');
  const isNamed = (key) => text.includes(`\`${key}\``) || text.includes(` ${key}:`);
  expect(keysOf({ properties }).filter((key) => !isNamed(key))).toEqual([]);
});
