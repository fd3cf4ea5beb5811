import type { Period, ProtectionAnswer } from '../../collector/api-types.js';
import { formatCount } from '../../conventions/format.js';
import { usePolled } from '../api/polling.js';
import { Awaiting, Empty, Heading } from '../elements.js';
import { Choice, Filters, matches, TextField, useFilter } from '../filters.js';
import { usePaged } from '../paging.js';
import { Evidence, VERDICTS } from '../protection/evidence.js';
import { dateAndClock } from '../time.js';

const PERIODS: Record<Period, string> = { hour: 'Last hour', day: 'Last day', week: 'Last week' };

export function ProtectionView() {
  const [period, setPeriod] = useFilter('period', PERIODS, 'day');
  const [verdict, setVerdict] = useFilter<string>('verdict', VERDICTS);
  const [name, setName] = useFilter('service');
  const { answer, problem } = usePolled<ProtectionAnswer>(`protection?period=${period}`, 5000);
  const named = (answer?.rows ?? []).filter((row) => matches(name, row.service, row.dependency ?? ''));
  const [shown, more] = usePaged(
    'rows',
    named.filter((row) => !verdict || row.verdict.kind === verdict),
    10,
  );
  const verdicts = Object.entries(VERDICTS).map(([kind, { word }]) => {
    const count = named.filter((row) => row.verdict.kind === kind).length;
    return [kind, `${word} (${formatCount(count)})`];
  });

  return (
    <>
      <Heading title="Protection">
        Whether it is safe to switch to <code>protect</code>: what agents in <code>observe</code> would have
        held, denied or refused, and how much of that in fact succeeded. The costly come first.
      </Heading>
      <Filters shown={answer && `Evidence since ${dateAndClock(answer.coveredFromMs)}`}>
        <Choice label="Period" options={PERIODS} value={period} onChange={setPeriod} />
        <Choice
          label="Verdict"
          options={{ '': 'Any', ...Object.fromEntries(verdicts) }}
          value={verdict}
          onChange={setVerdict}
        />
        <TextField label="Service" value={name} onChange={setName} />
      </Filters>
      {!answer && <Awaiting problem={problem} />}
      {answer && shown.length === 0 && (
        <Empty title={answer.rows.length === 0 ? 'No evidence in this period' : 'Nothing matches'}>
          <p>Evidence comes from the spans of services that run the agent, once their traces have settled.</p>
        </Empty>
      )}
      {shown.length > 0 && (
        <div class="card entries">
          {shown.map((row) => (
            <Evidence key={JSON.stringify([row.service, row.dependency])} row={row} />
          ))}
        </div>
      )}
      {more}
    </>
  );
}
