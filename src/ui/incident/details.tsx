// All that is known of an incident, as the page and its export both show it.
import type { ComponentChildren } from 'preact';
import { useContext } from 'preact/hooks';
import type { IncidentHop, ShownIncident } from '../../collector/api-types.js';
import { formatTimes } from '../../conventions/format.js';
import { ChainPath } from '../chain-path.js';
import { Card, EdgeName, listItems } from '../elements.js';
import { Exported } from '../exported.js';
import { edgeKey } from '../map/edges.js';
import { RetrierName } from '../retrier.js';
import { href } from '../routes.js';
import { Table } from '../table.js';
import { Timeline } from '../timeline.js';
import { describeTrace, Waterfall } from '../trace/waterfall.js';
import { Answers } from './answers.js';
import { IncidentState } from './list.js';
import { LoadChart } from './load-chart.js';
import { adviceTitleOf, attemptsOf, callersToList, causeOf, summaryOf, titleOf } from './wording.js';

function Advice({ incident }: { incident: ShownIncident }) {
  const { advice, notes } = incident;
  return (
    <Card title={adviceTitleOf(incident)}>
      <ol class="advice">{listItems(advice)}</ol>
      {notes.length > 0 && (
        <>
          <h3>Also worth knowing</h3>
          <ul class="notes">{listItems(notes)}</ul>
        </>
      )}
    </Card>
  );
}

const RETRIER_COLUMNS = {
  'Retried by': ({ retrier }: IncidentHop) => (retrier ? <RetrierName retrier={retrier} /> : '–'),
  Setting: ({ retrier }: IncidentHop) => (retrier?.setting ? <code>{retrier.setting}</code> : '–'),
};

function Callers({ incident }: { incident: ShownIncident }) {
  const callers = callersToList(incident);
  if (callers.length === 0) return null;
  const isRetrierKnown = callers.some(({ retrier }) => retrier);
  return (
    <Card title="Callers that retry" hint="Each figure is that caller's own.">
      <Table
        title="Caller → callee"
        rows={callers}
        keyOf={edgeKey}
        nameOf={(hop) => <EdgeName {...hop} />}
        cells={isRetrierKnown ? 'words' : 'figures'}
        columns={{
          ...(isRetrierKnown && RETRIER_COLUMNS),
          'Up to': attemptsOf,
          Multiplier: ({ amplification }) => formatTimes(amplification),
        }}
      />
    </Card>
  );
}

function Example({ exampleTrace: trace }: Pick<ShownIncident, 'exampleTrace'>) {
  const isExported = useContext(Exported);
  const link =
    trace &&
    (isExported ? (
      <code>{trace.traceId}</code>
    ) : (
      <a href={href('traces', trace.traceId)}>Open the whole trace</a>
    ));
  return (
    <Card
      title="Example trace"
      hint={trace && describeTrace(trace)}
      action={link}
      ifEmpty="No trace has been kept for this incident."
    >
      {trace && <Waterfall trace={trace} isBrief />}
    </Card>
  );
}

interface Props {
  incident: ShownIncident;
  nowMs: number;
  /** Beside the title. */
  actions?: ComponentChildren;
  /** Below the overview. */
  children?: ComponentChildren;
}

export function IncidentDetails({ incident, nowMs, actions, children }: Props) {
  return (
    <>
      <header class="heading with-action">
        <div>
          <IncidentState incident={incident} nowMs={nowMs} />
          <h1>{titleOf(incident)}</h1>
          <p>{summaryOf(incident)}</p>
        </div>
        {actions && <div class="actions">{actions}</div>}
      </header>
      <section class="card overview" aria-label="Overview">
        <Answers incident={incident} />
        {incident.hops.length > 0 && (
          <ChainPath
            hops={incident.hops}
            cut={incident.cutFirst}
            failing={causeOf(incident)}
            showsLoad={incident.kind !== 'suspected'}
          />
        )}
      </section>
      {children}
      <div class="columns">
        <Advice incident={incident} />
        <Card
          title={`Load on ${causeOf(incident)}`}
          hint="Attempts a second. Extra attempts are retries, or are made on behalf of one."
          ifEmpty="Too little data for a chart."
        >
          {incident.series.length > 0 && <LoadChart incident={incident} />}
        </Card>
      </div>
      <Callers incident={incident} />
      <Card title="Timeline">
        <Timeline entries={incident.timeline} />
      </Card>
      <Example exampleTrace={incident.exampleTrace} />
    </>
  );
}
