import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { isLoopback } from '../../../src/drill/addresses.js';
import { parseDrill, remoteAddresses } from '../../../src/drill/rehearsal/drill-file.js';
import { faultSteps } from '../../../src/drill/rehearsal/schedule.js';

const FILE = `users:
  url: http://127.0.0.1:3000/{n}
  perSecond: 10
proxy:
  listen: 127.0.0.1:18080
  upstream: http://127.0.0.1:8080
faults:
  - kind: status
    for: 10s
expect:
  recovery: 5s
`;
const parse = (text) => parseDrill(text, 'drill.yaml');

describe('a drill file', () => {
  it.each([
    ['perSecond', 'perSecnd', 'drill.yaml:3: users.perSecnd: unknown key. Did you mean "perSecond"?'],
    ['perSecond: 10', 'perSecond: 201', ':3: users.perSecond: a drill sends at most 200'],
    ['for: 10s', 'for: 10', ':9: faults.0.for: expected a duration with its unit'],
    ['for: 10s', 'for: 10m', ':7: faults: with its baseline and recovery, a drill lasts at most 10 minutes'],
    ['kind: status', 'kind: hangs', ':8: faults.0.kind: hangs is not allowed. Did you mean "hang"?'],
    ['http://127.0.0.1:8080', 'tcp://127.0.0.1:8080', ':8: faults.0.kind: plain TCP has no status'],
    ['http://127.0.0.1:8080', '127.0.0.1:8080', ':6: proxy.upstream: expected an address'],
    ['127.0.0.1:18080', '127.0.0.1:8080', ':5: proxy.listen: is the same as upstream'],
    ['127.0.0.1:18080', 'localhost:8080', ':5: proxy.listen: is the same as upstream'],
    ['127.0.0.1:18080', '18080', ':5: proxy.listen: expected a host and port'],
    ['127.0.0.1:3000/{n}', '127.0.0.1:300{n}/', ':2: users.url: expected a URL'],
    ['recovery: 5s', 'recovery: 20s', ':11: expect.recovery: cannot be seen'],
    ['perSecond: 10', 'headers: { a: "x\\ny" }', ':3: users.headers.a: holds a character'],
    [
      'perSecond: 10',
      `headers: { a: "$\{NOT_SET}" }`,
      ':3: users.headers.a: the variable NOT_SET is not set',
    ],
  ])('names the key and line when %s becomes %s', (from, to, message) => {
    expect(() => parse(FILE.replace(from, to))).toThrow(message);
  });

  it('reads the same with a byte-order mark, CRLF and other letter case', () => {
    expect(parse(`\uFEFF${FILE.replace('status', 'Status').replaceAll('\n', '\r\n\r\n')}`)).toEqual(
      parse(FILE),
    );
  });

  it('takes a secret header from the environment', () => {
    vi.stubEnv('DRILL_TOKEN', 's3');
    const { users } = parse(
      FILE.replace('perSecond: 10', `headers: { authorization: "Bearer $\{DRILL_TOKEN}" }`),
    );
    expect(users.headers).toEqual({ authorization: 'Bearer s3' });
  });

  it('schedules overlapping faults, and ends with none', () => {
    const { faults } = parse(FILE.replace('expect:', '  - { kind: hang, after: 4s, for: 8s }\nexpect:'));
    expect(faultSteps(faults).map((step) => [step.offsetMs, ...step.faults.map(({ kind }) => kind)])).toEqual(
      [[0, 'status'], [4000, 'status', 'hang'], [10_000, 'hang'], [12_000]],
    );
  });

  it('is valid, and on loopback, in every example', () => {
    const files = readdirSync('examples/drills').filter((name) => name.endsWith('.yaml'));
    const [, documented] = /```yaml\n(.*?)```/s.exec(readFileSync('docs/drill.md', 'utf8'));
    const texts = [documented, ...files.map((name) => readFileSync(`examples/drills/${name}`, 'utf8'))];
    expect(texts.map((text) => remoteAddresses(parse(text)))).toEqual([[], [], [], [], []]);
  });

  it.each([
    ['localhost', true],
    ['127.8.0.1', true],
    ['[::1]', true],
    ['0.0.0.0', false],
    ['192.0.2.1', false],
    ['127.0.0.1.example', false],
    ['localhost@stock.example', false],
  ])('takes %s for loopback: %s', (host, expected) => {
    expect(isLoopback(new URL(`http://${host}/`))).toBe(expected);
  });
});

it.each(['2.5', '2.5x', '2.5×'])('reads an amplification written as %s', (written) => {
  const head = FILE.slice(0, FILE.indexOf('faults:'));
  const text = `${head}faults: [{ kind: hang, for: 1s }]\nexpect: { amplification: ${written} }`;
  expect(parseDrill(text, 'my.yaml').expect.amplification).toBe(2.5);
});
