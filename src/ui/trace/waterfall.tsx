import { useState } from 'preact/hooks';
import type { ExampleTrace, TraceRow } from '../../collector/api-types.js';
import { counted, formatCount, formatDuration } from '../../conventions/format.js';
import { Badge } from '../elements.js';
import { usePaged } from '../paging.js';
import { type Branch, toBranches, unfolded } from './tree.js';

const DEEPEST_INDENT = 12;

const isRetry = (row: TraceRow) => !row.denied && (row.attempt ?? 1) > 1;

function barClass(row: TraceRow): string {
  if (row.denied) return 'good';
  if (row.attempt === null) return 'quiet';
  return row.extra ? 'critical' : 'info';
}

function outcome({ denied, failed, status }: TraceRow): string {
  if (denied) return '';
  // A caller that gives up leaves a failed span whose status, if any, looks like success.
  if (failed) return status && status !== 200 ? `✕ ${status}` : '✕ failed';
  return status ? String(status) : '';
}

/** With `isBrief`, each retry starts folded: below it is the same work as below the first attempt. */
export function Waterfall({ trace, isBrief }: { trace: ExampleTrace; isBrief: boolean }) {
  const [toggled, setToggled] = useState<Record<string, boolean>>({});
  const isFolded = ({ row }: Branch) => toggled[row.spanId] ?? (isBrief && isRetry(row));
  const [shown, more] = usePaged('spans', unfolded(toBranches(trace.rows), isFolded), isBrief ? 30 : 250);
  const startMs = Math.min(...trace.rows.map((row) => row.startMs));
  const totalMs = Math.max(1, ...trace.rows.map((row) => row.startMs + row.durationMs - startMs));
  const along = (ms: number) => `${(100 * ms) / totalMs}%`;

  return (
    <>
      <ul class="legend">
        <li class="info block">first attempt</li>
        <li class="critical block">extra attempt</li>
        {trace.rows.some(({ denied }) => denied) && <li class="good block">denied</li>}
        <li class="quiet block">other work</li>
      </ul>
      <div class="span scale" aria-hidden="true">
        <span class="track">
          <span>0</span>
          <span>{formatDuration(totalMs / 2)}</span>
          <span>{formatDuration(totalMs)}</span>
        </span>
      </div>
      <ol class="waterfall">
        {shown.map((branch) => {
          const { row, depth, descendants, callee } = branch;
          const folded = descendants > 0 && isFolded(branch);
          return (
            <li class="span" key={row.spanId}>
              <span class="label" style={{ '--depth': Math.min(depth, DEEPEST_INDENT) }}>
                {descendants > 0 ? (
                  <button
                    type="button"
                    class="fold"
                    aria-expanded={!folded}
                    aria-label={`${counted(descendants, 'span')} below ${row.service} ${row.operation}`}
                    onClick={() => setToggled({ ...toggled, [row.spanId]: !folded })}
                  />
                ) : (
                  <span class="leaf" />
                )}
                <span class="name" title={`${row.service} ${row.operation} (${row.kind})`}>
                  <bdi>{row.service}</bdi>{' '}
                  <span class="hint">
                    {row.kind === 'client' && (
                      <>
                        calls{' '}
                        {callee && (
                          <>
                            <bdi>{callee}</bdi>{' '}
                          </>
                        )}
                      </>
                    )}
                    <bdi>{row.operation}</bdi>
                  </span>
                </span>
                {isRetry(row) && <Badge tone="critical">retry {(row.attempt ?? 0) - 1}</Badge>}
                {row.denied && <Badge tone="good">denied</Badge>}
                {folded && <span class="hint">+{formatCount(descendants)}</span>}
              </span>
              <span class="track">
                <span
                  class={`bar ${barClass(row)}`}
                  style={{ left: along(row.startMs - startMs), width: along(row.durationMs) }}
                />
              </span>
              <span class="took">{formatDuration(row.durationMs)}</span>
              <span class={row.failed ? 'outcome failed' : 'outcome'}>{outcome(row)}</span>
            </li>
          );
        })}
      </ol>
      {more}
      {trace.omitted > 0 && (
        <footer>
          <p class="hint">{counted(trace.omitted, 'span')} left out to keep the example small.</p>
        </footer>
      )}
    </>
  );
}

export function describeTrace({ rows, omitted }: ExampleTrace): string {
  const attempts = rows.filter((row) => row.attempt !== null && !row.denied);
  const extra = attempts.filter((row) => row.extra).length;
  return `One request made ${omitted > 0 ? 'at least ' : ''}${counted(attempts.length, 'attempt')}, ${formatCount(extra)} of them extra.`;
}
