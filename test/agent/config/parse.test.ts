import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parseAgentSettings } from '../../../src/agent/config/parse.js';
import { salvageSettings } from '../../../src/agent/config/salvage.js';
import { jsonSchema } from '../../../src/agent/config/schema.js';
import { applySettings } from '../../../src/agent/config/settings.js';
import { allDependencies, findDependency } from '../../../src/agent/outbound/dependencies.js';

const parse = (text) => parseAgentSettings(text, 'agent.yaml', 'observe');
const nameOf = (host, port, path = '/') => findDependency(host, port, path, 0).dependency.name;

it('shows the form of a hold to someone who gives it a bare duration', () => {
  expect(() => parseAgentSettings('defaults: {hold: 5s}', 'file', 'observe')).toThrow('{ max: 5s');
});

it('ships a JSON Schema that is up to date (npm run generate)', () => {
  expect(JSON.parse(readFileSync('schema/stormgauge.schema.json', 'utf8'))).toEqual(jsonSchema());
});

it('ships an example that grows stricter toward the database', () => {
  const { dependencies } = parse(readFileSync('examples/multi-tier.yaml', 'utf8'));
  const tiers = ['orders', 'inventory', 'stock-db'].map((tier) =>
    dependencies.find(({ name }) => name === tier),
  );
  expect(tiers.map(({ policy }) => [policy.retry.limit, policy.timeoutMs])).toEqual([
    [3, 2000],
    [2, 800],
    [1, 300],
  ]);
});

it.each([
  ['mode: protcet', 'agent.yaml:1: mode: protcet is not allowed. Did you mean "protect"?'],
  [
    'defaults:\n  retry:\n    atempts: 3',
    'agent.yaml:3: defaults.retry.atempts: unknown key. Did you mean "attempts"?',
  ],
  ['defaults:\n  timeout: 1000', 'agent.yaml:2: defaults.timeout: expected a duration with its unit'],
  [
    'dependencies:\n  db:\n    match: db:port',
    'agent.yaml:3: dependencies.db.match: expected host, host:port',
  ],
  ['dependencies:\n  my db: {}', 'agent.yaml:2: dependencies.my db: its name is not an address. Add a match'],
])('names the key and line of a mistake, and the fix: %j', (text, message) => {
  expect(() => parse(text)).toThrow(message);
});

it('lets no dependency outlive mode: off', () => {
  expect(parse('mode: off\ndependencies: {db: {mode: protect}}').dependencies[0].mode).toBe('off');
});

describe('finding the dependency', () => {
  const FILE = `
ownHosts: ["*.corp.example"]
dependencies:
  any: { match: "*.internal" }
  shop: { match: Shop.internal }
  pay: { match: "http://shop.internal/pay/" }
  cache.internal:6379: { cooperate: false }
  six: { match: "[::1]:9" }`;

  it.each([
    ['shop.internal', 80, '/pay/17', 'pay'],
    ['shop.internal', 80, '/pay?x=1', 'pay'],
    ['shop.internal', 80, '/payroll', 'shop'],
    ['SHOP.internal', 8080, '/pay', 'shop'],
    ['other.internal', 80, '/', 'any'],
    ['cache.internal', 6379, '', 'cache.internal:6379'],
    ['::1', 9, '/', 'six'],
    ['::1', 10, '/', '[::1]:10'],
    ['notinternal', 80, '/', 'notinternal:80'],
  ])('takes the most specific match for %s:%i%s', (host, port, path, name) => {
    applySettings(parse(FILE));
    expect(nameOf(host, port, path)).toBe(name);
  });

  it('cooperates only with private addresses, cluster names and listed hosts', () => {
    applySettings(parse(FILE));
    const cooperates = (host) => findDependency(host, 6379, '/', 0).cooperates;
    const own = [
      'localhost',
      'orders',
      'a.ns.svc',
      'a.ns.svc.cluster.local.',
      '10.1.2.3',
      '172.31.0.1',
      'fd00::1',
    ];
    const others = [
      'api.example.com',
      '10.example.com',
      '172.32.0.1',
      '8.8.8.8',
      '2001:db8::1',
      'internal.example',
    ];
    expect([...own, '::ffff:127.0.0.1', 'api.corp.example'].filter((host) => !cooperates(host))).toEqual([]);
    expect([...others, '::ffff:8.8.8.8', 'cache.internal'].filter(cooperates)).toEqual([]);
  });

  it('keeps a breaker and budget across a reload, unless their policy changed', () => {
    applySettings(parse('mode: observe'));
    const { guard } = findDependency('kept', 80, '/', 0).dependency;
    applySettings(parse('mode: protect'));
    expect(findDependency('kept', 80, '/', 0).dependency.guard).toBe(guard);
    applySettings(parse('defaults: {timeout: 1s}'));
    expect(findDependency('kept', 80, '/', 0).dependency.guard.settings.timeoutMs).toBe(1000);
  });

  it('holds a bounded number for 50,000 hosts, with room for named ones and, later, for new ones', () => {
    applySettings(parse('dependencies: {late: {}}'));
    for (let host = 0; host < 50_000; host++) nameOf(`host-${host}.example`, 443);
    expect(allDependencies()).toHaveLength(201);
    expect(findDependency('more.example', 443, '/', 0).dependency).toMatchObject({
      name: '(other)',
      guard: { settings: { breaker: 'off' } },
    });
    expect(nameOf('late', 80)).toBe('late');
    expect(findDependency('new.example', 443, '/', 700_000).dependency.name).toBe('new.example:443');
  });
});

it.each([
  ['dependancies: { pay: { match: pay.internal } }', 'protect', ['pay observe']],
  ['dependencies:\n  stock: {}\npay: { match: pay.internal }', 'protect', ['pay observe', 'stock protect']],
  ['defaults: { mode: observe }', 'observe', []],
])('protects nothing that %j may have meant to exempt', (text, mode, dependencies) => {
  let saved: ReturnType<typeof salvageSettings>;
  try {
    parse(text);
  } catch (error) {
    saved = salvageSettings(error, 'protect');
  }
  expect([saved?.mode, saved?.dependencies.map((each) => `${each.name} ${each.mode}`)]).toEqual([
    mode,
    dependencies,
  ]);
});
