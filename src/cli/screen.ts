/** Prints prose, tables and bars to fit a terminal. It never moves the cursor, so piped output is the same. */

import { stripVTControlCharacters } from 'node:util';
import picocolors from 'picocolors';
import { inert } from './messages.js';

type Paint = (text: string) => string;

/** With less room than this beside a label, its text goes under it. */
const MIN_TEXT_WIDTH = 40;

/** What wrapping never splits: a word, a figure with its unit, or a command in backticks. */
const UNBROKEN = /`[^`]{1,60}`\S*|[\d.]+ m?s\b\S*|\S+/g;

export type Fact = [label: string, text: string];

export class Screen {
  readonly colors: ReturnType<typeof picocolors.createColors>;
  readonly #stream: NodeJS.WriteStream;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
    this.colors = picocolors.createColors(!!stream.isTTY && stream.hasColors());
  }

  get width(): number {
    return Math.min(100, this.#stream.columns || 80);
  }

  line(text = ''): void {
    this.#stream.write(`${text.trimEnd()}\n`);
  }

  /** Wraps the text, with `margin` before each line. The text may be the user's: control characters become spaces. */
  say(text: string, paint: Paint = String, margin = ''): void {
    for (const line of wrap(text, this.#widthAfter(margin))) this.line(margin + paint(line));
  }

  heading(text: string): void {
    this.line();
    this.say(text, this.colors.bold);
  }

  /** A heading and its bullets. It prints nothing if there are no items. */
  list(title: string, items: string[]): void {
    if (items.length > 0) this.heading(title);
    for (const item of items) this.#hang('  - ', '    ', item);
  }

  /** Labels, each with its text wrapped beside it, or under it where there is no room. */
  facts(facts: Fact[], margin = ''): void {
    const labels = facts.map(([label]) => label);
    const indent = this.indentBeside(labels, margin);
    for (const [label, text] of facts) {
      if (indent === undefined) {
        this.say(label, this.colors.dim, margin);
        this.say(text, String, `${margin}  `);
      } else
        this.#hang(margin + this.colors.dim(inert(label).padEnd(indent)), margin + ' '.repeat(indent), text);
    }
  }

  /** The column at which `facts` starts the texts of these labels. Undefined if they go underneath. */
  indentBeside(labels: string[], margin = ''): number | undefined {
    const indent = labels.reduce((most, label) => Math.max(most, inert(label).length), 0) + 2;
    return this.#widthAfter(margin) - indent >= MIN_TEXT_WIDTH ? indent : undefined;
  }

  /** The first column is text and the rest are figures. A table too wide for the screen is printed as a list. */
  table(heads: string[], cells: string[][]): void {
    const header = heads.map(inert);
    const rows = cells.map((row) => row.map(inert));
    const widths = header.map((_, i) => Math.max(...[header, ...rows].map((row) => row[i]?.length ?? 0)));
    const lay = (row: string[]) =>
      row.map((cell, i) => (i ? cell.padStart(widths[i] ?? 0) : cell.padEnd(widths[i] ?? 0))).join('   ');
    if (lay(header).length > this.width)
      this.facts(
        rows.map(([label = '', ...cells]) => [
          label,
          cells.map((cell, i) => `${header[i + 1]}: ${cell}`).join(', '),
        ]),
      );
    else {
      this.line(this.colors.dim(lay(header)));
      for (const row of rows) this.line(lay(row));
    }
  }

  /** A hanging indent: `first` goes before the first line, and `margin` before the others. */
  #hang(first: string, margin: string, text: string): void {
    for (const [i, line] of wrap(text, this.#widthAfter(margin)).entries())
      this.line((i ? margin : first) + line);
  }

  #widthAfter(margin: string): number {
    return this.width - stripVTControlCharacters(margin).length;
  }
}

/** For `--json`. */
export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** A bar of `share` × `width` cells, in eighths. Any share above zero gets at least one eighth. */
export function bar(share: number, width: number): string {
  const eighths = Math.ceil(Math.min(1, share) * Math.max(1, width) * 8);
  return '█'.repeat(eighths >> 3) + (eighths % 8 ? '▏▎▍▌▋▊▉'.charAt((eighths % 8) - 1) : '');
}

function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  const spaced = text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ');
  for (const word of spaced.match(UNBROKEN) ?? ['']) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + 1 + word.length <= width)
      lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}
