import fc from 'fast-check';
import { expect, it } from 'vitest';
import { readStatement } from '../../../../src/agent/outbound/database/statement.js';

it.each([
  ['select count(*) from items where id in (1, 2);', 'read'],
  ["/* name: Find */ WITH a AS (SELECT 'delete; me()') SELECT * FROM a", 'read'],
  ['select charge_card($1)', 'write'],
  ['select * from items for update', 'write'],
  ['with gone as (delete from items returning id) select * from gone', 'write'],
  ['insert into items values ($1)', 'write'],
  ['select * from items for key share', 'write'],
  ['select billing.count(1)', 'write'],
  ['select 課金(1)', 'write'],
  ['select "a count"(1), a$sum(1)', 'write'],
  ["select 'a\\', charge() --'", 'write'],
  ["select 'a\\'; begin --'", 'session'],
  ['-- undo\nROLLBACK', 'session'],
  ['start transaction', 'session'],
  ['set role tenant', 'session'],
  ["select set_config('app.tenant', $1, false)", 'session'],
  ['select pg_advisory_unlock(1)', 'session'],
  ['select 1; begin', 'session'],
  [`insert into items values ('${'x'.repeat(20_000)}'); begin`, 'session'],
  ['', 'session'],
])('tells what refusing a statement could break: case %#', (text, kind) => {
  expect(readStatement(text, 'postgresql').kind).toBe(kind);
});

it('keeps names and parameters in the shape', () => {
  const { shape, operation } = readStatement(
    `update "it's" set a1 = 1.5e3, b = $2 where c = 'x''y' -- why`,
    'postgresql',
  );
  expect([operation, shape]).toEqual(['UPDATE', `update "it's" set a1 = ?, b = $2 where c = ?`]);
});

it.each([
  ['postgresql', "select /* old: /* x */ don't use */ 'secret'"],
  ['postgresql', "select e'a'\n'b\\'secret'"],
  ['postgresql', "select 1 as a$b$, 'x$b$secret'"],
  ['postgresql', 'select $a$x$A$secret$a$, $é$secret$é$'],
  ['postgresql', "select 1$a$secret$a$ -- \u2028 don't\n, 'secret'"],
  ['postgresql', 'set app.tenant = secret'],
  ['postgresql', 'select 1; notify secret'],
  ['mysql', "select 'a\\', 'secret'"],
  ['mysql', "select /*! '*/' */ 'secret'"],
  ['mysql', "select 1 # \r don't\n, 'secret'"],
])('exports no value of %s in %j', (dialect, text) => {
  expect(readStatement(text, dialect).publicText ?? '').not.toContain('secret');
});

it('never leaves a literal in the shape, however it is quoted or cut off', () => {
  const noise = fc.string({ unit: fc.constantFrom("'", '"', '\\', '$', '-', '/', '*', '\n', ' ', 'é') });
  const quotings = fc.constantFrom(
    (text) => `'${text.replaceAll("'", "''")}'`,
    (text) => `E'${text.replace(/['\\]/g, '\\$&')}'`,
    (text) => `$q$${text}$q$`,
  );
  fc.assert(
    fc.property(noise, quotings, fc.nat(3), (text, quote, cut) => {
      const sql = `select ${quote(text)}, ${quote(`${text}secret${text}`)}`;
      expect(readStatement(sql.slice(0, sql.length - cut), 'postgresql').shape).not.toContain('sec');
    }),
    { seed: 1, numRuns: 500 },
  );
});

it.each([
  [
    'select ifnull(`a`, 0) from t where b = "x; \\\\ \' y" # why',
    'read',
    'select ifnull(`a`, ?) from t where b = ?',
  ],
  ["replace into t values ('it''s', 0x1F, true)", 'write', 'replace into t values (?, ?, ?)'],
  ["select a from t where b = 'it\\'s' and c = 1", 'write', 'select a from t where b = ?'],
  ['select next value for ids', 'write', 'select next value for ids'],
  ['select 1 /*!50000 , charge() */', 'write', 'select ? ?'],
  ['select release_lock(?)', 'session', 'select release_lock(?)'],
  ['select @n := 1--2', 'session', 'select @n := ?--?'],
  ['lock tables t write', 'session', 'lock tables t write'],
])("reads MySQL's quotes, comments and session state: %s", (text, kind, shape) => {
  expect(readStatement(text, 'mysql')).toMatchObject({ kind, shape });
});
