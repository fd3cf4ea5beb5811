import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { RULES } from '../../src/analysis/findings/rules.js';

it('docs/findings.md has a row for each rule and for no other', () => {
  const page = readFileSync(join(__dirname, '../../docs/findings.md'), 'utf8');
  expect([...page.matchAll(/^\| `([a-z-]+)` \|/gm)].map((match) => match[1])).toEqual([...RULES]);
});
