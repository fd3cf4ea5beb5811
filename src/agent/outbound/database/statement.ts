// Reads just enough SQL to know what refusing a statement could break. Whatever is in doubt is `session`.

export interface Statement {
  /**
   * `read` has no effects. `write` may have some, and stands alone. `session` changes the connection's state or
   * ends a transaction: an application never expects one to fail on a connection that goes on working.
   */
  readonly kind: 'read' | 'write' | 'session';
  /** The first keyword, in upper case. */
  readonly operation: string;
  /** The text with no literals and no comments. */
  readonly shape: string;
}

export type Dialect = 'postgresql' | 'mysql';

const MAX_READ_CHARACTERS = 16_384;
const MAX_REMEMBERED = 500;

// Each alternative runs to the end of the text when it is not closed, so a cut-off literal never shows.
const QUOTED: Record<Dialect, RegExp> = {
  postgresql: anyOf(
    /(?<name>"[^"]*"|\$\d+)/,
    /(?<comment>--.*|\/\*[\s\S]*?(?:\*\/|$))/,
    /\be'(?:[^'\\]|\\[\s\S]?|'')*(?:'|$)/,
    /'(?:[^']|'')*(?:'|$)/,
    /\$(?<tag>[\p{L}\d_]*)\$[\s\S]*?(?:\$\k<tag>\$|$)/u,
    /\b\d[\w.]*/,
  ),
  mysql: anyOf(
    /(?<name>`[^`]*`)/,
    /(?<comment>(?:--(?=\s)|#).*|\/\*[\s\S]*?(?:\*\/|$))/,
    /'(?:[^'\\]|\\[\s\S]?|'')*(?:'|$)/,
    /"(?:[^"\\]|\\[\s\S]?|"")*(?:"|$)/,
    /\b\d[\w.]*/,
  ),
};

const READS = new Set(['SELECT', 'WITH', 'VALUES', 'TABLE', 'SHOW']);
const WRITES = new Set(['INSERT', 'UPDATE', 'DELETE', 'MERGE', 'REPLACE', 'CALL']);
const CHANGES_SESSION = /;\s*[^\s;]|advisory_unlock|set_config|release_(?:all_)?lock|@\w+\s*:=|\binto\s+@/i;
const CHANGES_ROWS = /\b(?:insert|update|delete|merge|into)\b/i;
const BEFORE_PARENTHESIS = /(?<![\w"`])([\w"`]+)\s*\(/g;
// Any other word before a parenthesis may be a function that writes.
const HARMLESS = new Set(
  `select from join on where and or not in any all as by over filter using values exists union lateral when then
  else having distinct array row cast coalesce nullif count sum avg min max lower upper length round now extract
  date_trunc row_number unnest array_agg string_agg json_agg jsonb_agg json_build_object jsonb_build_object
  to_json to_jsonb row_to_json if ifnull concat group_concat json_object json_arrayagg json_extract`.split(
    /\s+/,
  ),
);

const remembered: Record<Dialect, Map<string, Statement>> = { postgresql: new Map(), mysql: new Map() };

export function readStatement(text: string, dialect: Dialect): Statement {
  if (text.length > MAX_READ_CHARACTERS)
    return { ...read(text.slice(0, MAX_READ_CHARACTERS), dialect), kind: 'session' };
  const known = remembered[dialect];
  let statement = known.get(text);
  if (!statement) {
    if (known.size === MAX_REMEMBERED) known.clear();
    statement = read(text, dialect);
    known.set(text, statement);
  }
  return statement;
}

function anyOf(...parts: RegExp[]): RegExp {
  return new RegExp(parts.map((part) => part.source).join('|'), 'giu');
}

function read(text: string, dialect: Dialect): Statement {
  const shape = text.replace(QUOTED[dialect], (_, name, comment) => name ?? (comment ? ' ' : '?')).trim();
  const operation = /^[\s(]*([a-z]{1,12})\b/i.exec(shape)?.[1]?.toUpperCase() ?? 'QUERY';
  return { kind: kindOf(operation, shape), operation, shape };
}

function kindOf(operation: string, shape: string): Statement['kind'] {
  if (!(READS.has(operation) || WRITES.has(operation)) || CHANGES_SESSION.test(shape)) return 'session';
  if (WRITES.has(operation) || CHANGES_ROWS.test(shape)) return 'write';
  const words = Array.from(shape.matchAll(BEFORE_PARENTHESIS), ([, word = '']) => word.toLowerCase());
  return words.every((word) => HARMLESS.has(word)) ? 'read' : 'write';
}
