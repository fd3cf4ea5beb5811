/** Markdown for reports. Names come from spans, so they must not turn into markup, a link or a mention. */
import { splitAtCode } from './format.js';

const oneLine = (text: string) => text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ').trim();

const escaped = (text: string) =>
  text
    .replace(/[\\`*_[\]|~#$]|^[-+=]|(?<=^\d+)[.)](?= |$)|:(?=\/\/)|(?<=www)\./gi, '\\$&')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('@', '@&#8203;');

export const plain = (text: string) => escaped(oneLine(text));

/** As `plain`, but keeps code in backticks. Code cannot hold an escape, so code with a `<` or `@` becomes plain text. */
export const prose = (text: string) =>
  splitAtCode(oneLine(text))
    .map((part, index) => (index % 2 && !/[<@]/.test(part) ? `\`${part}\`` : escaped(part)))
    .join('');

/** The blocks of a heading and its lines, or none if there are no lines. */
export function section(heading: string, lines: string[]): string[] {
  return lines.length > 0 ? [heading, lines.join('\n')] : [];
}

/** The lines of a table, or none if there are no rows. The columns numbered in `figures` are aligned right. */
export function table(header: string[], rows: string[][], figures: number[] = []): string[] {
  const rule = header.map((_, column) => (figures.includes(column) ? '--:' : '---'));
  return rows.length > 0 ? [header, rule, ...rows].map((row) => `| ${row.join(' | ')} |`) : [];
}
