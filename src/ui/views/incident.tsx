import type { Incident, IncidentAnswer } from '../../collector/api-types.js';
import { usePolled } from '../api.js';
import { ChainPath } from '../chain-path.js';
import { Card, Empty, Loading } from '../elements.js';
import { clock } from '../format.js';
import { Answers } from '../incident/answers.js';
import { CopyButton } from '../incident/copy-button.js';
import { IncidentState } from '../incident/list.js';
import { LoadChart } from '../incident/load-chart.js';
import { toMarkdown } from '../incident/markdown.js';
import { summaryOf, titleOf } from '../incident/wording.js';
import { href } from '../routes.js';
import { describeTrace, Waterfall } from '../trace/waterfall.js';

function Advice({ incident: { advice, notes, status } }: { incident: Incident }) {
  return (
    <Card title={status === 'firing' ? 'What to do' : 'What was advised'}>
      <ol class="advice">
        {advice.map((text) => (
          <li key={text}>{text}</li>
        ))}
      </ol>
      {notes.length > 0 && (
        <>
          <h3>Also worth knowing</h3>
          <ul class="notes">
            {notes.map((text) => (
              <li key={text}>{text}</li>
            ))}
          </ul>
        </>
      )}
    </Card>
  );
}

export function IncidentView({ id, nowMs }: { id: string; nowMs: number }) {
  const { answer, problem } = usePolled<IncidentAnswer>(`incidents/${encodeURIComponent(id)}`);
  if (!answer && problem === 'not-found') {
    return (
      <Empty title="No such incident">
        <p>
          It may be past the retention limit, belong to another collector, or have been lost in a restart
          without <code>--data</code>.
        </p>
        <a href="#/incidents">See all incidents</a>
      </Empty>
    );
  }
  if (!answer) return <Loading />;

  const { incident } = answer;
  const { exampleTrace } = incident;
  const link = location.origin + location.pathname + href('incidents', id);
  return (
    <>
      <header class="heading with-action">
        <div>
          <IncidentState incident={incident} nowMs={nowMs} />
          <h1>{titleOf(incident)}</h1>
          <p>{summaryOf(incident)}</p>
        </div>
        <CopyButton text={() => toMarkdown(incident, link)} />
      </header>
      <section class="card overview" aria-label="Overview">
        <Answers incident={incident} />
        {incident.hops.length > 0 && (
          <ChainPath hops={incident.hops} cut={incident.cutFirst} failing={incident.rootCause} />
        )}
      </section>
      <div class="columns">
        <Advice incident={incident} />
        <Card
          title={`Load on ${incident.rootCause}`}
          hint="Attempts a second. Extra attempts are retries, or are made on behalf of one."
        >
          {incident.series.length > 1 ? (
            <LoadChart series={incident.series} startedAtMs={incident.startedAtMs} />
          ) : (
            <p class="nothing">Too little data for a chart.</p>
          )}
        </Card>
      </div>
      <Card title="Timeline">
        <ol class="timeline">
          {incident.timeline.map(({ atMs, text }) => (
            <li key={`${atMs} ${text}`}>
              <time dateTime={new Date(atMs).toISOString()}>{clock(atMs)}</time>
              <span>{text}</span>
            </li>
          ))}
        </ol>
      </Card>
      <Card
        title="Example trace"
        hint={exampleTrace && `${describeTrace(exampleTrace)} The work below each retry is folded.`}
        action={exampleTrace && <a href={href('traces', exampleTrace.traceId)}>Open the whole trace</a>}
      >
        {exampleTrace ? (
          <Waterfall trace={exampleTrace} foldRetries />
        ) : (
          <p class="nothing">No trace has been kept for this incident.</p>
        )}
      </Card>
    </>
  );
}
