import fc from 'fast-check';
import { expect, it } from 'vitest';
import { readUrl } from '../../../../src/agent/outbound/fetch/url.js';

const ORIGINS = [
  'http://a',
  'https://a',
  'http://Shop.example:80',
  'https://0x7f.1:8443',
  'http://a:99999',
  'http://[::1]',
  'http://u:p@a',
  'http://',
  'ftp://a',
];
const PIECES = [
  '/',
  '/',
  '/',
  'items',
  '17',
  '.',
  '..',
  '%2e',
  '%2E',
  '%20',
  '?',
  '=',
  '&',
  '#',
  ' ',
  '\\',
  "'",
  'é',
  '@',
  ':',
  '\n',
];

it('reads any URL as the parser does', () => {
  const property = fc.property(
    fc.constantFrom(...ORIGINS),
    fc.array(fc.constantFrom(...PIECES), { maxLength: 6 }),
    (origin, pieces) => {
      const text = `${origin}/${pieces.join('')}`;
      const url = text.startsWith('http') ? (URL.parse(text) ?? undefined) : undefined;
      const scheme = url?.protocol.slice(0, -1);
      expect(readUrl(text)).toEqual(
        url && {
          address: {
            scheme,
            host: url.hostname.replace(/[[\]]/g, ''),
            port: Number(url.port) || (scheme === 'https' ? 443 : 80),
          },
          path: url.pathname + url.search,
        },
      );
    },
  );
  fc.assert(property, { seed: 1, numRuns: 5000 });
});
