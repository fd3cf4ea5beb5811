/** The one reader of the YAML and JSON files that users write, so that every mistake is reported alike. */
import { type Document, isMap, isScalar, isSeq, LineCounter, type Node, parseDocument } from 'yaml';
import { z } from 'zod';
import { DURATION, millisecondsOf } from './duration.js';
import { nearest } from './nearest.js';
import { UsageError } from './usage-error.js';

/** Holds one line for each mistake: `file:line: key: what is wrong`. */
export class SettingsError extends UsageError {
  constructor(
    message: string,
    /** The keys at fault. Empty when the file as a whole cannot be read. */
    readonly paths: readonly Path[] = [],
    /** What the file holds, mistakes and all. */
    readonly data?: unknown,
  ) {
    super(message);
  }
}

const DURATION_HINT = 'expected a duration with its unit, such as 250ms, 1.5s or 2m';
const SHARE_HINT = 'expected a share from 0 to 1, or a percentage such as 10%';

/** Reads `250ms`, `1.5s`, `2m`, `1h` or `7d` as milliseconds. */
export const duration = z.string(DURATION_HINT).regex(DURATION, DURATION_HINT).transform(millisecondsOf);

/** Reads `0.1` or `10%` as 0.1. */
export const share = z
  .union([z.number(), z.string().regex(/^\d+(\.\d+)? ?%$/, SHARE_HINT)], SHARE_HINT)
  .transform((value) => (typeof value === 'number' ? value : Number.parseFloat(value) / 100))
  .refine((value) => value >= 0 && value <= 1, SHARE_HINT);

const TYPE_WORDS: Record<string, string> = { object: 'a map', record: 'a map', array: 'a list' };

type Path = readonly PropertyKey[];
type Issue = z.core.$ZodIssue;
interface Mistake {
  path: Path;
  text: string;
}

/**
 * Parses and validates a file's text. An empty file reads as an empty map, a key with nothing under it as
 * absent, and a word from a fixed list may be in any letter case. Use `z.strictObject`, so that a misspelt key is caught.
 */
export function parseSettings<Schema extends z.ZodType>(
  text: string,
  schema: Schema,
  fileName: string,
): z.output<Schema> {
  const lineCounter = new LineCounter();
  const document = parseDocument(text.replace(/\r\n?/g, '\n'), {
    lineCounter,
    prettyErrors: false,
    merge: true,
  });
  const report = (offset: number, message: string) =>
    `${fileName}:${lineCounter.linePos(offset).line}: ${message}`.replace(/\p{Cc}/gu, '?');
  const [syntax] = document.errors;
  if (syntax) {
    const hint = text.includes('\u00a0') ? '. The file has a no-break space: use plain ones.' : '';
    throw new SettingsError(report(syntax.pos[0], syntax.message + hint));
  }

  const read = () => {
    try {
      return document.toJS() ?? {};
    } catch (error) {
      throw new SettingsError(report(0, (error as Error).message));
    }
  };
  // A file is read once, so generating a fast parser for it would cost more than it saves.
  const validate = () => schema.safeParse(read(), { reportInput: true, jitless: true });
  let result = validate();
  // Correcting the letter case of a union's discriminator can reveal more to correct in that variant, so this repeats.
  while (issuesOf(result.error).filter((issue) => mend(document, issue)).length > 0) result = validate();
  if (result.success) return result.data;

  const mistakes = issuesOf(result.error).flatMap((issue) => describe(issue, schema, document));
  const lines = mistakes.map(({ path, text }) =>
    report(offsetOf(document, path), `${path.join('.') || 'the file'}: ${text}`),
  );
  throw new SettingsError(
    lines.join('\n'),
    mistakes.map(({ path }) => path),
    read(),
  );
}

const issuesOf = (error: z.ZodError | undefined) => error?.issues.flatMap((issue) => narrow(issue)) ?? [];

/** zod reports the issues of every alternative of a union. This keeps those of the one whose shape the user wrote. */
function narrow(issue: Issue, prefix: Path = []): Issue[] {
  const path = [...prefix, ...issue.path];
  if (issue.code === 'invalid_union') {
    const isMapOrList = typeof issue.input === 'object' && issue.input !== null;
    const misfits = ({ path, code }: Issue) =>
      path.length === 0 && (code === 'invalid_type' || (isMapOrList && code === 'invalid_value'));
    const [closest] = issue.errors.filter((all) => !all.some(misfits)).sort((a, b) => a.length - b.length);
    if (closest) return closest.flatMap((inner) => narrow(inner, path));
  }
  return [{ ...issue, path }];
}

function wordsOf(issue: Issue): string[] | undefined {
  if (issue.code === 'invalid_value') return issue.values.map(String);
  if (issue.code === 'invalid_union' && 'options' in issue) return issue.options?.map(String);
  return undefined;
}

/** Says whether the issue was only an empty key or a word's letter case, and has been put right. */
function mend(document: Document, issue: Issue): boolean {
  const node = document.getIn(issue.path, true);
  if (!isScalar(node)) return false;
  if (node.source === '' && node.value === null && typeof issue.path.at(-1) === 'string')
    return document.deleteIn(issue.path);
  const written = node.value;
  if (typeof written !== 'string' || node.source !== written) return false;
  const word = wordsOf(issue)?.find(
    (word) => word !== written && word.toLowerCase() === written.toLowerCase(),
  );
  if (word !== undefined) node.value = word;
  return word !== undefined;
}

function describe(issue: Issue, schema: z.ZodType, document: Document): Mistake[] {
  const { path } = issue;
  if (issue.code === 'unrecognized_keys') {
    const known = keysAt(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }), path);
    return issue.keys.map((key) => ({
      path: [...path, key],
      text: known.includes(key)
        ? 'does not go with the other keys here. Remove it.'
        : `unknown key. ${suggest(key, known)}`,
    }));
  }
  const written = document.getIn(path);
  const words = wordsOf(issue);
  if (words && written === undefined) return [{ path, text: `is missing. Use one of: ${words.join(', ')}.` }];
  if (words) return [{ path, text: `${written} is not allowed. ${suggest(String(written), words)}` }];
  const text = issue.message
    .replace(/^Invalid input: /, '')
    .replace(', received undefined', '')
    .replace(/(?<=(?:expected|received) )\w+/g, (type) => TYPE_WORDS[type] ?? type);
  const isMissing = issue.code === 'invalid_type' && issue.input === undefined;
  return [{ path, text: isMissing ? `is missing: ${text}` : text }];
}

function suggest(written: string, words: string[]): string {
  const meant = nearest(written, words);
  if (meant) return `Did you mean "${meant}"?`;
  return words.length > 0 ? `Use one of: ${words.join(', ')}.` : 'Remove it.';
}

function keysAt(schema: unknown, path: Path): string[] {
  if (typeof schema !== 'object' || schema === null) return [];
  const {
    anyOf,
    oneOf,
    properties = {},
    additionalProperties,
    items,
  } = schema as z.core.JSONSchema.BaseSchema;
  const alternatives = anyOf ?? oneOf;
  if (alternatives) return [...new Set(alternatives.flatMap((alternative) => keysAt(alternative, path)))];
  const [key, ...rest] = path;
  if (key === undefined) return Object.keys(properties);
  return keysAt(items ?? properties[String(key)] ?? additionalProperties, rest);
}

/** Where the deepest part of the path that exists is written. */
function offsetOf(document: Document, path: Path): number {
  for (let depth = path.length; depth > 0; depth--) {
    const parent = document.getIn(path.slice(0, depth - 1), true);
    const key = path[depth - 1];
    let node: unknown;
    if (isMap(parent)) node = parent.items.find((pair) => String(pair.key) === String(key))?.key;
    else if (isSeq(parent)) node = parent.items[Number(key)];
    const offset = (node as Node | undefined)?.range?.[0];
    if (offset !== undefined) return offset;
  }
  return 0;
}
