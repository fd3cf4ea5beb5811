import { hash } from 'node:crypto';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { redactTarget } from '../../../src/agent/telemetry/redact.js';

const DIGEST = /REDACTED-[\da-f]{8}/g;

it.each([
  ['/', '/'],
  ['/v2/orders/17/lineItems', '/v2/orders/17/lineItems'],
  ['/.well-known/openid-configuration', '/.well-known/openid-configuration'],
  ['/apis/v1beta1/chat.postMessage/_search', '/apis/v1beta1/chat.postMessage/_search'],
  ['/cb?code=123456&password=swordfish', '/cb?code=#&password=#'],
  ['/cb?swordfish&c3dvcmQ=&filter[name]=a=b', '/cb?#&#&filter[name]=#'],
  ['/file?X-Amz-Signature=abc', '/file?X-Amz-Signature=REDACTED'],
  ['/services/T0AB12CD3/B0AB12CD3/xoxQpLmRtYvBnWkzUaHdJsEe', '/services/#/#/#'],
  ['/bot1234:AAHdqTcv/sendMessage', '/#/sendMessage'],
  ['/reset/7d444840-9dc0-11d1-b245-5ffdce74fad2', '/reset/#'],
  ['/users/someone@example.com/cards/4111111111111111', '/users/#/cards/#'],
  ['/cart;jsessionid=abc', '/#'],
  ['http://user:secret@example.com/', 'http://#/'],
])('%s leaves as %s', (target, sent) => {
  expect(redactTarget(target).replace(DIGEST, '#')).toBe(sent);
});

it('hides a random token in a path or a query, and still tells two requests apart', () => {
  const token = fc
    .tuple(fc.nat(), fc.constantFrom('hex', 'base64url'), fc.integer({ min: 20, max: 40 }))
    .map(([seed, encoding, length]) => hash('sha512', String(seed), encoding).slice(0, length));
  const place = fc.constantFrom('/hooks/$', '/hooks/$/send', '/?key=$', '/?a=1&$', '/?next=/a?key=$');
  const property = fc.property(token, token, place, (one, other, template) => {
    const [first, again, second] = [one, one, other].map((each) => redactTarget(template.replace('$', each)));
    expect(first).not.toContain(one);
    expect([first === again, first === second]).toEqual([true, one === other]);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
