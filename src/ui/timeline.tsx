import { withCode } from './elements.js';
import { Paged } from './paging.js';
import { clock, day } from './time.js';

interface Props {
  entries: { atMs: number; text: string }[];
  /** Left out, the date is given only if the entries span more than one. */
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
