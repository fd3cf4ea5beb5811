import type { ComponentChildren } from 'preact';
import type { Tone } from './elements.js';
import { usePaged } from './paging.js';

interface Props<Row> {
  /** The heading of the first column. No two tables of a view may share it. */
  title: string;
  rows: Row[];
  keyOf(row: NoInfer<Row>): string;
  nameOf(row: NoInfer<Row>): ComponentChildren;
  /** Each further cell, by its heading. On a phone, a row becomes a block of labelled cells. */
  columns: Record<string, (row: NoInfer<Row>) => ComponentChildren>;
  /** Words are set to the left and may wrap. */
  cells?: 'figures' | 'words';
}

export function Table<Row>({ title, rows, keyOf, nameOf, columns, cells = 'figures' }: Props<Row>) {
  const [shown, more] = usePaged(title, rows, 15);
  return (
    <>
      <table class={cells === 'words' ? 'words' : undefined}>
        <thead>
          <tr>
            {[title, ...Object.keys(columns)].map((heading) => (
              <th scope="col" key={heading}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr key={keyOf(row)}>
              <th scope="row">{nameOf(row)}</th>
              {Object.entries(columns).map(([heading, cell]) => (
                <td key={heading} data-label={heading}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </>
  );
}

const LINES_SHOWN = 4;

/** A cell that holds a list. A long one is folded. */
export function Lines({ lines, tone }: { lines: string[]; tone?: Tone }) {
  if (lines.length === 0) return '–';
  const drawn = lines.map((line, index) => (
    <p key={`${index} ${line}`} class={tone && `figure ${tone}`}>
      {line}
    </p>
  ));
  if (lines.length <= LINES_SHOWN + 1) return drawn;
  return (
    <>
      {drawn.slice(0, LINES_SHOWN)}
      <details>
        <summary>{lines.length - LINES_SHOWN} more</summary>
        {drawn.slice(LINES_SHOWN)}
      </details>
    </>
  );
}
