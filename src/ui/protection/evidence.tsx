// The evidence on one dependency of a service, or on its inbound defences.
import type { ProtectionRow, ReasonCount } from '../../collector/api-types.js';
import { counted, formatCount, formatShare, formatTimes } from '../../conventions/format.js';
import { Badge, Facts, ServiceLink, type Tone, withCode } from '../elements.js';
import { Table } from '../table.js';

export const VERDICTS: Record<ProtectionRow['verdict']['kind'], { word: string; tone: Tone }> = {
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

/** What `protect` would have done. The first figure is the sum of the next two. */
function predictedFigures(row: ProtectionRow): Record<string, string> {
  const { calls, attempts, wouldSend, wouldHold } = row;
  const split: Record<string, string> =
    row.dependency === null
      ? {
          Requests: formatCount(attempts),
          'Would serve': formatCount(wouldSend),
          'Would refuse': partOf(row.wouldRefuse, attempts),
        }
      : {
          Attempts: formatCount(attempts),
          'Would send':
            formatCount(wouldSend) + (wouldHold > 0 ? ` (${formatCount(wouldHold)} after a wait)` : ''),
          'Would deny': partOf(row.wouldDeny, attempts),
        };
  return { ...split, 'Successes lost': `${formatCount(row.usersCost)} of ${counted(calls, 'call')}` };
}

function enforcedFigures({ dependency, enforced }: ProtectionRow): Record<string, string> {
  const { attempts, held, denied, refused } = enforced;
  return dependency === null
    ? { Requests: formatCount(attempts), Refused: partOf(refused, attempts) }
    : {
        Sent: formatCount(attempts) + (held > 0 ? ` (${formatCount(held)} after a wait)` : ''),
        Denied: partOf(denied, attempts + denied),
      };
}

function Figures({ title, figures }: { title: string; figures: Record<string, string> }) {
  return (
    <div>
      <h4>{title}</h4>
      <Facts class="figures" facts={figures} />
    </div>
  );
}

function SideBySide({ measured: { observe, protect } }: Pick<ProtectionRow, 'measured'>) {
  if (!observe || !protect) return null;
  return (
    <Table
      title="Measured in"
      rows={[
        { mode: 'observe', ...observe },
        { mode: 'protect', ...protect },
      ]}
      keyOf={({ mode }) => mode}
      nameOf={({ mode }) => <code>{mode}</code>}
      columns={{
        Calls: ({ calls }) => formatCount(calls),
        Failed: ({ calls, failedCalls }) => partOf(failedCalls, calls),
        Load: ({ calls, attempts }) => formatTimes(attempts / calls),
      }}
    />
  );
}

/**
 * An agent's file may call a dependency `stock` while the map calls it `inventory`. Only the map's names can be
 * linked.
 */
function Dependency({ name, callees }: { name: string; callees: string[] }) {
  if (callees.length === 0 || callees.join() === name) return <ServiceLink name={name} />;
  return (
    <>
      <bdi>{name}</bdi>
      {callees.map((callee) => (
        <span class="hint alias" key={callee}>
          <ServiceLink name={callee} />
        </span>
      ))}
    </>
  );
}

export function DependencyEvidence({ row }: { row: ProtectionRow }) {
  const { dependency, callees, verdict, reasons } = row;
  const isPredicted = row.attempts > 0 && verdict.kind !== 'protected';
  return (
    <article class="finding">
      <div>
        <h3>
          {dependency === null ? (
            'Inbound requests'
          ) : (
            <>
              Calls to <Dependency name={dependency} callees={callees} />
            </>
          )}
        </h3>
        <p>
          <Badge tone={VERDICTS[verdict.kind].tone}>{VERDICTS[verdict.kind].word}</Badge>{' '}
          <span class="hint">now in {row.isMixed ? 'both modes' : row.mode}</span>
        </p>
      </div>
      <div class="stack">
        <p>{withCode(verdict.text)}</p>
        {row.measured.protect && <Figures title="What protect did" figures={enforcedFigures(row)} />}
        <SideBySide measured={row.measured} />
        {isPredicted && <Figures title="What protect would have done" figures={predictedFigures(row)} />}
        {row.deniedByOrder > 0 && (
          <p class="hint">Orders stopped {counted(row.deniedByOrder, 'more retry', 'more retries')}.</p>
        )}
        {isPredicted && reasons.length > 0 && (
          <ul class="notes">
            {reasons.map(({ action, reason, count, succeeded }) => (
              <li key={`${action} ${reason}`}>
                <code>{reason}</code>: {counted(count, 'attempt')} would have been {ACTIONS[action]}, of which{' '}
                {formatCount(succeeded)} in fact succeeded.
              </li>
            ))}
          </ul>
        )}
      </div>
    </article>
  );
}
