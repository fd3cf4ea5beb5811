import { expect, it } from 'vitest';
import { z } from 'zod';
import { parseSettings } from '../../src/conventions/settings-file.js';
import { policySchema } from '../../src/policy/settings-schema.js';

const schema = z.strictObject({
  mode: z.enum(['observe', 'protect']).optional(),
  all: z.record(z.string(), policySchema).optional(),
});
const parse = (text) => parseSettings(text, schema, 'my.yaml');

it('reads a file with a byte-order mark, CRLF, blank lines and capitals like a clean one', () => {
  const text =
    '\uFEFFmode: Protect\r\n\r\nall:\r\n  a:\r\n    timeout: 1.5s\r\n    budget: { type: RATIO, of: Calls, ratio: 20% }\r\n';
  expect(parse(text)).toEqual({
    mode: 'protect',
    all: { a: { timeout: 1500, budget: { type: 'ratio', of: 'calls', ratio: 0.2 } } },
  });
});

it('reads JSON and an empty file', () => {
  expect([parse('{\n\t"mode": "protect"\n}'), parse('# nothing\n')]).toEqual([{ mode: 'protect' }, {}]);
});

it('reads a key whose lines are commented out as absent, and lone carriage returns as line ends', () => {
  expect(parse('# ours\rmode: protect\rall:\r#  a: {}\r')).toEqual({ mode: 'protect' });
});

it.each([
  ['\nmode: protcet', 'my.yaml:2: mode: protcet is not allowed. Did you mean "protect"?'],
  [
    'all:\n  a:\n    retry:\n      atempts: 3',
    'my.yaml:4: all.a.retry.atempts: unknown key. Did you mean "attempts"?',
  ],
  [
    'all:\n  a:\n    breaker:\n      probs: 3',
    'my.yaml:4: all.a.breaker.probs: unknown key. Did you mean "probes"?',
  ],
  [
    'all:\n  a:\n    breaker: clasic',
    'my.yaml:3: all.a.breaker: clasic is not allowed. Did you mean "classic"?',
  ],
  [
    'all:\n  a:\n    budget: { type: ration }',
    'my.yaml:3: all.a.budget.type: ration is not allowed. Did you mean "ratio"?',
  ],
  ['all:\n  a:\n    timeout: 1000', 'my.yaml:3: all.a.timeout: expected a duration with its unit'],
  ['mode: observe\nmode: protect', 'my.yaml:2: Map keys must be unique'],
  ['- mode', 'my.yaml:1: the file: expected a map, received a list'],
  ['all:\n  a:\n    budget: { type: adaptive, ratio: 0.1 }', 'budget.ratio: does not go with the other keys'],
  ['mode:\u00a0protect\nall: {}', 'no-break space'],
  ['mood:', 'my.yaml:1: mood: unknown key'],
  ['mode: *nowhere', 'my.yaml:1: Unresolved alias'],
])('names the key, line and fix in %j', (text, message) => {
  expect(() => parse(text)).toThrow(message);
});
