import type { EvidencePeriod, ProtectionAnswer, ProtectionRow } from '../../collector/api-types.js';
import { formatCount } from '../../conventions/format.js';
import { usePolled } from '../api/polling.js';
import { CopyButton } from '../copy-button.js';
import { Awaiting, Card, Empty, Heading } from '../elements.js';
import { Choice, Filters, matches, TextField, useFilter } from '../filters.js';
import { Paged } from '../paging.js';
import { DependencyEvidence, VERDICTS } from '../protection/evidence.js';
import { dateAndClock } from '../time.js';

const PERIODS: Record<EvidencePeriod, string> = { hour: 'Last hour', day: 'Last day', week: 'Last week' };

function ServiceEvidence({ service, rows }: { service: string; rows: ProtectionRow[] }) {
  const config = rows.find((row) => row.config)?.config;
  return (
    <Card title={service}>
      <Paged name={`rows of ${service}`} items={rows} pageSize={10} class="entries">
        {(row) => <DependencyEvidence key={JSON.stringify(row.dependency)} row={row} />}
      </Paged>
      {config && (
        <div class="config">
          <div>
            <p class="hint">For this service's agent file, with all its dependencies:</p>
            <pre>{config}</pre>
          </div>
          <CopyButton label="Copy configuration" text={() => config} />
        </div>
      )}
    </Card>
  );
}

export function ProtectionView() {
  const [period, setPeriod] = useFilter('period', PERIODS, 'day');
  const [verdict, setVerdict] = useFilter<string>('verdict', VERDICTS);
  const [name, setName] = useFilter('service');
  const { answer, problem } = usePolled<ProtectionAnswer>(`protection?period=${period}`, 5000);
  const named = (answer?.rows ?? []).filter((row) =>
    matches(name, row.service, row.dependency ?? '', ...row.callees),
  );
  const chosen = named.filter((row) => !verdict || row.verdict.kind === verdict);
  const services = [...new Set(chosen.map(({ service }) => service))];
  const rowsOf = (service: string) => chosen.filter((row) => row.service === service);
  const verdicts = Object.entries(VERDICTS).map(([kind, { word }]) => {
    const count = named.filter((row) => row.verdict.kind === kind).length;
    return [kind, `${word} (${formatCount(count)})`];
  });
  const verdictOptions = { '': 'Any', ...Object.fromEntries(verdicts) };

  return (
    <>
      <Heading title="Protection">
        Whether it is safe to switch to <code>protect</code>: what it would have done where agents are in{' '}
        <code>observe</code>, and what it did where it is on. Services that it would cost users come first.
      </Heading>
      <Filters shown={answer && `Evidence since ${dateAndClock(answer.coveredFromMs)}`}>
        <Choice label="Period" options={PERIODS} value={period} onChange={setPeriod} />
        <Choice label="Verdict" options={verdictOptions} value={verdict} onChange={setVerdict} />
        <TextField label="Service or dependency" value={name} onChange={setName} />
      </Filters>
      {!answer && <Awaiting problem={problem} />}
      {answer && chosen.length === 0 && (
        <Empty title={answer.rows.length === 0 ? 'No evidence in this period' : 'Nothing matches'}>
          <p>Evidence comes from the spans of services that run the agent, once their traces have settled.</p>
        </Empty>
      )}
      <Paged name="services" items={services} pageSize={10} class="stack">
        {(service) => <ServiceEvidence key={service} service={service} rows={rowsOf(service)} />}
      </Paged>
    </>
  );
}
