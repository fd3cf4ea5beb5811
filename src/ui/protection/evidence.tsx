// The evidence on one dependency of one service, or on its inbound defences.
import type { ProtectionRow, ReasonCount, Verdict } from '../../collector/api-types.js';
import { counted, formatCount, formatShare } from '../../conventions/format.js';
import { CopyButton } from '../copy-button.js';
import { Badge, EdgeName, ServiceLink, type Tone } from '../elements.js';

export const VERDICTS: Record<Verdict['kind'], { word: string; tone: Tone }> = {
  costly: { word: 'Would cost users', tone: 'critical' },
  safe: { word: 'Safe to protect', tone: 'good' },
  untested: { word: 'Not yet tested', tone: 'warning' },
  'too-little-traffic': { word: 'Too little traffic', tone: 'warning' },
  protected: { word: 'Protected', tone: 'info' },
};

const ACTIONS: Record<ReasonCount['action'], string> = { hold: 'held', deny: 'denied', refuse: 'refused' };

const partOf = (part: number, whole: number) =>
  part > 0 && whole > 0
    ? `${formatCount(part)} (${formatShare(Math.min(1, part / whole))})`
    : formatCount(part);

function figuresOf(row: ProtectionRow): Record<string, string> {
  const { calls, attempts, enforced } = row;
  const isInbound = row.dependency === null;
  const observed = {
    [isInbound ? 'Requests' : 'Calls']: formatCount(calls),
    ...(isInbound
      ? { 'Would refuse': partOf(row.wouldRefuse, attempts) }
      : { 'Would hold': formatCount(row.wouldHold), 'Would deny': formatCount(row.wouldDeny) }),
    'Successes lost': partOf(row.usersCost, calls),
    'Load saved': partOf(row.loadSaved, attempts),
  };
  const done = {
    'Attempts under protect': formatCount(enforced.attempts),
    ...(isInbound
      ? { Refused: formatCount(enforced.refused) }
      : { Held: formatCount(enforced.held), Denied: formatCount(enforced.denied) }),
  };
  return { ...(attempts > 0 && observed), ...(Object.values(enforced).some(Boolean) && done) };
}

export function Evidence({ row }: { row: ProtectionRow }) {
  const { service, dependency, verdict, reasons, config } = row;
  return (
    <article class="finding">
      <div>
        <h2>
          {dependency === null ? (
            <>
              Requests to <ServiceLink name={service} />
            </>
          ) : (
            <EdgeName caller={service} callee={dependency} />
          )}
        </h2>
        <p>
          <Badge tone={VERDICTS[verdict.kind].tone}>{VERDICTS[verdict.kind].word}</Badge>{' '}
          <span class="hint">now in {row.mode}</span>
        </p>
      </div>
      <div class="stack">
        <p>{verdict.text}</p>
        <dl class="figures">
          {Object.entries(figuresOf(row)).map(([name, figure]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{figure}</dd>
            </div>
          ))}
        </dl>
        {reasons.length > 0 && (
          <ul class="notes">
            {reasons.map(({ action, reason, count, succeeded }) => (
              <li key={`${action} ${reason}`}>
                <code>{reason}</code>: {counted(count, 'attempt')} would have been {ACTIONS[action]}, of which{' '}
                {formatCount(succeeded)} in fact succeeded.
              </li>
            ))}
          </ul>
        )}
        {config && (
          <div class="config">
            <pre>{config}</pre>
            <CopyButton label="Copy configuration" text={() => config} />
          </div>
        )}
      </div>
    </article>
  );
}
