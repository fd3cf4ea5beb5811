import { useContext } from 'preact/hooks';
import type { ExampleTrace, TraceRow } from '../../collector/api-types.js';
import { counted, formatCount, formatDuration } from '../../conventions/format.js';
import { Badge } from '../elements.js';
import { Exported } from '../exported.js';
import { useRemembered } from '../history.js';
import {
  type Branch,
  isRetry,
  toBranches,
  type UneventfulRun,
  unfolded,
  withUneventfulRuns,
} from './tree.js';

const DEEPEST_INDENT = 12;
/** In a trace of more spans than this, runs of spans with no failure or retry start folded. */
const SHORT_TRACE = 30;

function toneOf(row: TraceRow): string {
  if (row.denied) return 'good';
  if (row.attempt === null && row.delivery === null) return 'quiet';
  return row.extra || isRetry(row) ? 'critical striped' : 'info';
}

function outcome({ denied, failed, timedOut, status, kind }: TraceRow): string {
  if (denied) return '';
  if (timedOut) return kind === 'server' ? '✕ caller left' : '✕ timed out';
  // A span can fail after its status, as when the body breaks off.
  if (failed) return status && status !== 200 ? `✕ ${status}` : '✕ failed';
  return status ? String(status) : '';
}

/** Everything that a bar's colour says, in words. */
function Marks({ row }: { row: TraceRow }) {
  const attempt = row.attempt ?? 0;
  const delivery = row.delivery ?? 0;
  return (
    <>
      {attempt > 1 && <Badge tone="critical">retry {attempt - 1}</Badge>}
      {attempt === 1 && row.extra && <Badge tone="critical">extra</Badge>}
      {delivery > 1 && <Badge tone="critical">delivery {delivery}</Badge>}
      {row.unseenRetries > 0 && (
        <Badge tone="critical">{counted(row.unseenRetries, 'retry', 'retries')} inside</Badge>
      )}
      {row.heldMs > 0 && <Badge tone="good">held {formatDuration(row.heldMs)}</Badge>}
      {row.denied && <Badge tone="good">denied</Badge>}
    </>
  );
}

const indent = (depth: number) => ({ '--depth': Math.min(depth, DEEPEST_INDENT) });

interface SpanProps {
  branch: Branch;
  /** A bar's place and length, from its start and duration. */
  place(startMs: number, durationMs: number): { left: string; width: string };
  isFolded: boolean;
  /** Left out where nothing can be folded. */
  onToggle?(): void;
}

function Span({ branch: { row, depth, descendants }, place, isFolded, onToggle }: SpanProps) {
  const heldMs = Math.min(row.heldMs, row.durationMs);
  return (
    <li class="span">
      <span class="label" style={indent(depth)}>
        {descendants > 0 && onToggle ? (
          <button
            type="button"
            class="fold"
            aria-expanded={!isFolded}
            aria-label={`${counted(descendants, 'span')} below ${row.service} ${row.operation}`}
            onClick={onToggle}
          />
        ) : (
          <span class="leaf" />
        )}
        <span class="name">
          <span>
            <bdi class="who">{row.service}</bdi>{' '}
            {row.callee !== null && (
              <>
                {row.kind === 'producer' ? 'publishes to' : 'calls'} <bdi class="who">{row.callee}</bdi>{' '}
              </>
            )}
            <bdi>{row.operation}</bdi>
          </span>
          <Marks row={row} />
          {descendants > 0 && isFolded && <span>+{formatCount(descendants)}</span>}
          {row.folded > 0 && <span>({counted(row.folded, 'more span')} below, not kept)</span>}
        </span>
      </span>
      <span class="track">
        {heldMs > 0 && <span class="bar good hollow" style={place(row.startMs, heldMs)} />}
        <span class={`bar ${toneOf(row)}`} style={place(row.startMs + heldMs, row.durationMs - heldMs)} />
      </span>
      <span class="took">{formatDuration(row.durationMs - heldMs)}</span>
      <span class={row.failed ? 'outcome failed' : 'outcome'}>{outcome(row)}</span>
    </li>
  );
}

function Legend({ rows }: Pick<ExampleTrace, 'rows'>) {
  return (
    <ul class="legend">
      <li class="info block">first attempt</li>
      <li class="critical block striped">extra attempt</li>
      {rows.some(({ heldMs }) => heldMs > 0) && <li class="good block hollow">held by the agent</li>}
      {rows.some(({ denied }) => denied) && <li class="good block">denied</li>}
      <li class="quiet block">other work</li>
    </ul>
  );
}

/** With `isBrief`, each retry starts folded: below it is the same work as below the first attempt. */
export function Waterfall({ trace, isBrief }: { trace: ExampleTrace; isBrief: boolean }) {
  const isExported = useContext(Exported);
  const [toggled, setToggled] = useRemembered<Record<string, boolean>>('folds', {});
  const [openedRuns, setOpenedRuns] = useRemembered<string[]>('runs', []);
  const isFolded = ({ row }: Branch) => !isExported && (toggled[row.spanId] ?? (isBrief && isRetry(row)));
  const visible = unfolded(toBranches(trace.rows), isFolded);
  const lines =
    isExported || trace.rows.length <= SHORT_TRACE ? visible : withUneventfulRuns(visible, openedRuns);

  const firstMs = Math.min(...trace.rows.map((row) => row.startMs));
  const totalMs = Math.max(1, ...trace.rows.map((row) => row.startMs + row.durationMs - firstMs));
  const along = (ms: number) => `${(100 * ms) / totalMs}%`;
  const place = (startMs: number, durationMs: number) => ({
    left: along(startMs - firstMs),
    width: along(durationMs),
  });
  const drawRun = ({ first: { row, depth }, spans }: UneventfulRun) => (
    <li class="span" key={row.spanId}>
      <span class="label" style={indent(depth)}>
        <button type="button" class="run" onClick={() => setOpenedRuns([...openedRuns, row.spanId])}>
          Show {counted(spans, 'span')} with no failure or retry
        </button>
      </span>
    </li>
  );
  const drawSpan = (branch: Branch) => {
    const { spanId } = branch.row;
    const onToggle = isExported ? undefined : () => setToggled({ ...toggled, [spanId]: !isFolded(branch) });
    return (
      <Span key={spanId} branch={branch} place={place} isFolded={isFolded(branch)} onToggle={onToggle} />
    );
  };

  return (
    <>
      <Legend rows={trace.rows} />
      <div class="span scale" aria-hidden="true">
        <span class="track">
          <span>0</span>
          <span>{formatDuration(totalMs / 2)}</span>
          <span>{formatDuration(totalMs)}</span>
        </span>
      </div>
      <ol class="waterfall">{lines.map((line) => ('spans' in line ? drawRun(line) : drawSpan(line)))}</ol>
      {trace.omitted > 0 && (
        <footer class="hint">
          {counted(trace.omitted, 'span')} in all were not kept, so that the example stays small.
        </footer>
      )}
    </>
  );
}

export function describeTrace({ rows, omitted }: ExampleTrace): string {
  const attempts = rows.filter((row) => row.attempt !== null && !row.denied);
  const unseen = rows.reduce((sum, row) => sum + row.unseenRetries, 0);
  const extra = attempts.filter((row) => row.extra).length + unseen;
  return `This trace has ${omitted > 0 ? 'at least ' : ''}${counted(attempts.length + unseen, 'attempt')}, ${formatCount(extra)} of them extra.`;
}
