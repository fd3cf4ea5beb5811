import { withCode } from './elements.js';
import { Paged } from './paging.js';
import { clock, day } from './time.js';

interface Props {
  entries: { atMs: number; text: string }[];
  /** By default, dates are shown only if the entries fall on more than one day. */
  isDated?: boolean;
}

export function Timeline({ entries, isDated }: Props) {
  const hasDates = isDated ?? new Set(entries.map(({ atMs }) => day(atMs))).size > 1;
  return (
    <Paged name="timeline" items={entries} pageSize={50} as="ol" class="timeline">
      {({ atMs, text }) => (
        <li key={`${atMs} ${text}`}>
          <time dateTime={new Date(atMs).toISOString()}>
            {hasDates && <small>{day(atMs)} </small>}
            {clock(atMs)}
          </time>
          <span>{withCode(text)}</span>
        </li>
      )}
    </Paged>
  );
}
