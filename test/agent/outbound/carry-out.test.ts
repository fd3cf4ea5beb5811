// What another caller may see of a driver's error. The drivers' own suite covers the wiring.
import { MongoNetworkError, MongoServerSelectionError } from 'mongodb';
import { expect, it } from 'vitest';
import { Driver } from '../../../src/agent/outbound/carry-out.js';
import { endingOf, PUBLIC_FIELDS } from '../../../src/agent/outbound/database/postgres-ending.js';
import { describeStatement } from '../../../src/agent/outbound/database/request.js';
import { readStatement } from '../../../src/agent/outbound/database/statement.js';
import * as mongodb from '../../../src/agent/outbound/mongodb/ending.js';
import { DeniedError } from '../../../src/policy/denied-error.js';

/** Fails each of `failed`, as [text, values], with the message, and gives the denial of a first attempt of `asked`. */
function denialAfter(failed, message, severity, asked) {
  const driver = new Driver('test', endingOf, PUBLIC_FIELDS);
  const dependency = {};
  const operationOf = ([text, values], denial = undefined) => {
    const sent = { text, values, statement: readStatement(text, 'postgresql') };
    const request = describeStatement({ host: 'db', port: 1 }, sent, { mustProceed: false });
    return { tried: { request, call: { dependency }, denial }, end() {} };
  };
  for (const each of failed)
    driver.end(
      operationOf(each),
      Object.assign(new Error(message), { code: '53300', severity, detail: 'secret' }),
    );
  return driver.denialOf(operationOf(asked, new DeniedError('db', 'order')));
}

const three = (make) => [1, 2, 3].map(make);
const byId = (id) => ['select $1', [id]];

it.each([
  ['one request got it', [byId(1)], 'full', 'ERROR', byId(4), '53300'],
  ['three different requests got it', three(byId), 'full', 'ERROR', byId(4), 'full'],
  [
    'the three share a value',
    three((id) => ['select $1, $2', ['ann', id]]),
    'ann',
    'ERROR',
    ['select $1, $2', ['bob', 1]],
    '53300',
  ],
  [
    'the three share a literal',
    three((id) => ["select 'ann', $1", [id]]),
    'ann',
    'ERROR',
    ["select 'bob', $1", [1]],
    '53300',
  ],
  [
    'the server wrote it',
    [byId(1)],
    'sorry, too many clients already',
    'FATAL',
    byId(4),
    'sorry, too many clients already',
  ],
  [
    'the server named a role in it',
    [byId(1)],
    'too many connections for role "ann"',
    'FATAL',
    byId(4),
    '53300',
  ],
])('gives the right message when %s', (_, failed, message, severity, asked, expected) => {
  const denial = denialAfter(failed, message, severity, asked);
  expect(denial.message).toBe(expected);
  expect({ ...denial }).toEqual({
    code: '53300',
    severity,
    stormgauge: expect.objectContaining({ reason: 'order' }),
  });
});

it("gives the agent's own error only where nothing has failed", () => {
  expect(denialAfter([], '', '', byId(1)).code).toBe('ERR_STORMGAUGE_DENIED');
});

it("keeps what the getters of a MongoDB error's causes read", () => {
  const driver = new Driver('test', mongodb.endingOf, mongodb.PUBLIC_FIELDS);
  const dependency = {};
  const tried = (denial) => ({ request: { route: '', variant: () => '' }, call: { dependency }, denial });
  const cause = new MongoNetworkError('closed');
  cause.addErrorLabel('ResetPool');
  driver.keep({ tried: tried(undefined) }, new MongoServerSelectionError('none', { error: cause }));
  const denial = driver.denialOf({ tried: tried(new DeniedError('db', 'order')) });
  expect([denial instanceof MongoServerSelectionError, denial.errorLabels, denial.cause.errorLabels]).toEqual(
    [true, [], ['ResetPool']],
  );
});
