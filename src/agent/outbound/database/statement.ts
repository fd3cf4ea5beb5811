// Reads just enough SQL to take its values out, and to know what denying it could break.
import { memoised } from '../../memo.js';

export interface Statement {
  /**
   * `read` has no effects. `write` may have some, and stands alone. `session` may change the connection's state or
   * end a transaction: an application never expects one to fail on a connection that goes on working.
   */
  readonly kind: 'read' | 'write' | 'session';
  /** The database that it is written for, as `db.system.name` names it. */
  readonly dialect: Dialect;
  /** The first keyword, in upper case. */
  readonly operation: string;
  /** The text with no literals and no comments. */
  readonly shape: string;
  /** What may leave the process. Statements such as `SET` and `NOTIFY` take values without quotes, and have none. */
  readonly publicText: string | undefined;
}

type Dialect = 'postgresql' | 'mysql';

const MAX_READ_CHARACTERS = 16_384;
const MAX_PUBLIC_CHARACTERS = 1000;
const MAX_REMEMBERED = 500;

// Whether `\'` escapes a quote depends on the server's settings. So a string with one is not matched here, and falls to
// `rest` below.
const SINGLE_QUOTED = /(?:'(?:[^'\\]|\\[^'])*')+/;
const DOUBLE_QUOTED = /(?:"(?:[^"\\]|\\[^"])*")+/;
// The same goes for a nested comment, and for `/*! … */`, which MySQL executes.
const BLOCK_COMMENT = /\/\*(?!M?!)(?:(?!\/\*)[\s\S])*?\*\//;
// `$tag$ … $tag$`. In the whole pattern that `tokens` makes, the tag is group 4.
const DOLLAR_QUOTED = { source: String.raw`\$([\w\x80-\uffff]*)\$[\s\S]*?\$\4\$` };
const NUMBER_OR_BOOLEAN = /(?<![\w\x80-\uffff])(?:\d[\w.]*(?![\w.$])|(?:true|false|TRUE|FALSE)\b)/;

// `rest` matches from an unclosed quote or comment to the end of the text. Guessing where such a literal ends could
// leak the next literal into the shape.
const TOKENS: Record<Dialect, RegExp> = {
  postgresql: tokens({
    name: [/"[^"]*"/, /\$\d+/, /(?<![\w\x80-\uffff])[A-Za-z_\x80-\uffff][\w\x80-\uffff]*\$[\w$\x80-\uffff]*/],
    comment: [/--[^\n\r]*/, BLOCK_COMMENT],
    literal: [SINGLE_QUOTED, DOLLAR_QUOTED, NUMBER_OR_BOOLEAN],
    rest: [/(?:['"$]|\/\*|\b\d)[\s\S]*/],
  }),
  mysql: tokens({
    name: [/`[^`]*`/],
    comment: [/(?:--(?![!-\uffff])|#)[^\n]*/, BLOCK_COMMENT],
    literal: [SINGLE_QUOTED, DOUBLE_QUOTED, NUMBER_OR_BOOLEAN],
    rest: [/(?:['"`]|\/\*|\b\d)[\s\S]*/],
  }),
};

const READS = new Set(['SELECT', 'WITH', 'VALUES', 'TABLE', 'SHOW']);
const WRITES = new Set(['INSERT', 'UPDATE', 'DELETE', 'MERGE', 'REPLACE', 'CALL']);
const CHANGES_SESSION = /;\s*[^\s;]|advisory_unlock|set_config|release_(?:all_)?lock|@\w+\s*:=|\binto\s+@/i;
/** `FOR SHARE` locks rows, and `nextval` and `NEXT VALUE` advance a sequence. */
const CHANGES_ROWS = /\b(?:insert|update|delete|merge|into|share|nextval|next\s+value)\b/i;
const BEFORE_PARENTHESIS = /(?<![\w"`.$\x80-\uffff])([\w"`.$\x80-\uffff]+)\s*\(/g;
// Any other word before a parenthesis may be a function that writes.
const HARMLESS = new Set(
  `select from join on where and or not in any all as by over filter using values exists union intersect except lateral
  when then else having limit offset between like distinct array row cast coalesce nullif count sum avg min max lower
  upper length round now extract date_trunc row_number unnest array_agg string_agg json_agg jsonb_agg json_build_object
  jsonb_build_object to_json to_jsonb row_to_json if ifnull concat group_concat json_object json_arrayagg json_extract`.split(
    /\s+/,
  ),
);

const perDialect = (reader: (text: string, dialect: Dialect) => Statement) => ({
  postgresql: memoised(MAX_REMEMBERED, (text) => reader(text, 'postgresql')),
  mysql: memoised(MAX_REMEMBERED, (text) => reader(text, 'mysql')),
});
const byText = perDialect(read);
/** Some query builders write values into the text, which then never repeats. Its shape still does. */
const byShape = perDialect(classify);

export function readStatement(text: string, dialect: Dialect): Statement {
  if (text.length <= MAX_READ_CHARACTERS) return byText[dialect](text);
  return { ...read(text.slice(0, MAX_READ_CHARACTERS), dialect), kind: 'session' };
}

/** Groups 1 to 3 are a name, a comment and a literal. They are not named, since that would double the time of `read`. */
function tokens(parts: Record<'name' | 'comment' | 'literal' | 'rest', { source: string }[]>): RegExp {
  const anyOf = (kind: keyof typeof parts) => parts[kind].map(({ source }) => source).join('|');
  return new RegExp(`(${anyOf('name')})|(${anyOf('comment')})|(${anyOf('literal')})|${anyOf('rest')}`, 'g');
}

function read(text: string, dialect: Dialect): Statement {
  let unread = '';
  const shape = text
    .replace(TOKENS[dialect], (match, name, comment, literal) => {
      if (!name && !comment && !literal) unread = match;
      return name ?? (comment ? ' ' : '?');
    })
    .trim();
  return unread ? classify(shape, dialect, unread) : byShape[dialect](shape);
}

/** `unread` is the end of the text, from where it could not be split into tokens. */
function classify(shape: string, dialect: Dialect, unread = ''): Statement {
  const operation = /^[\s(]*([a-z]{1,12})\b/i.exec(shape)?.[1]?.toUpperCase() ?? 'QUERY';
  const isKnown = READS.has(operation) || WRITES.has(operation);
  const publicText = isKnown ? shape.slice(0, MAX_PUBLIC_CHARACTERS).replace(/;.*/s, '') : undefined;
  if (!isKnown || CHANGES_SESSION.test(shape + unread))
    return { kind: 'session', dialect, operation, shape, publicText };
  const isRead = READS.has(operation) && !unread && !CHANGES_ROWS.test(shape) && callsNothingUnknown(shape);
  return { kind: isRead ? 'read' : 'write', dialect, operation, shape, publicText };
}

function callsNothingUnknown(shape: string): boolean {
  return [...shape.matchAll(BEFORE_PARENTHESIS)].every(([, word = '']) => HARMLESS.has(word.toLowerCase()));
}
