import { useState } from 'preact/hooks';
import type { EdgesAnswer, ListedIncident } from '../../collector/api-types.js';
import { type Status, usePolled } from '../api.js';
import { EdgeTable } from '../edge-table.js';
import { Card, Empty, Heading, Loading } from '../elements.js';
import { clock, count, elapsed, percent, plural } from '../format.js';
import { IncidentList } from '../incident/list.js';
import { atAGlance, failingShare, isAmplified, type MapEdge, rankEdges, servicesOf } from '../map/edges.js';
import { ServiceGrid } from '../map/service-grid.js';
import { amplificationNow, ServiceMap } from '../map/service-map.js';

/** With no span for this long, "no storm" would be a guess. */
const SILENCE_MS = 30_000;

interface Props {
  /** The one service to show with its neighbours, or empty for all. */
  service: string;
  status: Status;
  incidents: ListedIncident[];
  connected: boolean;
}

function Verdict({ status, incidents, connected, edges }: Props & { edges: MapEdge[] }) {
  const firing = incidents.filter((incident) => incident.status === 'firing');
  const storms = firing.filter(({ kind }) => kind !== 'contained');
  const silentMs = status.nowMs - (status.lastSpanAtMs ?? status.startedAtMs);
  const troubled = edges.filter(({ state }) => state === 'troubled').length;
  if (storms.length > 0) {
    return (
      <Heading
        title={
          storms.length === 1 ? 'A retry storm is under way' : `${storms.length} retry storms are under way`
        }
      />
    );
  }
  if (firing.length > 0) return <Heading title="A failure is being contained" />;
  if (!connected) return <Heading title={`No storm as of ${clock(status.nowMs)}`} />;
  if (silentMs > SILENCE_MS) {
    return (
      <Heading title={`No spans for ${elapsed(silentMs)}`}>
        A storm would go unseen. If there is traffic, check the exporters of your services.
      </Heading>
    );
  }
  return (
    <Heading title="No retry storm">
      Watching {plural(servicesOf(edges).length, 'service')} and {plural(edges.length, 'edge')}.
      {troubled > 0 &&
        ` ${plural(troubled, 'edge')} ${troubled === 1 ? 'is' : 'are'} retrying or failing, short of an incident.`}
    </Heading>
  );
}

function NoEdges({ status }: { status: Status }) {
  if (status.spansReceived > 0) {
    return (
      <Empty title="No calls between services yet">
        <p>
          {plural(status.spansReceived, 'span')} arrived, but none lately shows one service calling another.
          Check that outbound calls are traced.
        </p>
      </Empty>
    );
  }
  const endpoint = new URL('.', location.origin + location.pathname).href.replace(/\/$/, '');
  return (
    <Empty title="Waiting for the first spans">
      <p>Start a Node service with the agent, or point any OpenTelemetry exporter at this address.</p>
      <pre>{`export OTEL_SERVICE_NAME=my-service\nexport OTEL_EXPORTER_OTLP_ENDPOINT=${endpoint}\nnode --import stormgauge/register app.js`}</pre>
      <p>
        To see a storm first, run <code>stormgauge demo --keep</code>.
      </p>
    </Empty>
  );
}

function Legend() {
  return (
    <ul class="legend">
      <li class="critical">storm's path</li>
      <li class="warning">retrying or failing</li>
      <li class="quiet">healthy</li>
      <li class="quiet dashed">idle</li>
    </ul>
  );
}

export function MapView(props: Props) {
  const { service, status, incidents } = props;
  const { answer } = usePolled<EdgesAnswer>('edges');
  const [search, setSearch] = useState('');
  const [showAll, setShowAll] = useState(false);
  if (!answer) return <Loading />;

  const firing = incidents.filter((incident) => incident.status === 'firing');
  const all = rankEdges(answer.edges, firing);
  const sought = search.trim().toLowerCase();
  const edges = all
    .filter(({ caller, callee }) => !service || caller === service || callee === service)
    .filter(
      ({ caller, callee }) => caller.toLowerCase().includes(sought) || callee.toLowerCase().includes(sought),
    );
  const drawn = atAGlance(edges);

  return (
    <>
      {service ? (
        <Heading title={service}>
          Its callers and its dependencies. <a href="#/">Show every service</a>
        </Heading>
      ) : (
        (all.length > 0 || firing.length > 0) && <Verdict {...props} edges={all} />
      )}
      <IncidentList
        incidents={firing.filter(({ path }) => !service || path.includes(service))}
        nowMs={status.nowMs}
      />
      {all.length === 0 ? (
        <NoEdges status={status} />
      ) : (
        <Card
          title="Service map"
          hint={
            drawn.length === 0 && edges.length > 0
              ? 'Too many to draw, and none is in trouble. Pick a service to see its callers and dependencies.'
              : 'Each figure is amplification: the load on an edge now, over its load with no retries.'
          }
          action={
            <input
              type="search"
              placeholder="Find a service"
              aria-label="Find a service"
              value={search}
              onInput={(event) => setSearch(event.currentTarget.value)}
            />
          }
        >
          {edges.length === 0 && (
            <p class="nothing">No service that was seen lately matches “{search || service}”.</p>
          )}
          {drawn.length > 0 && (
            <>
              <ServiceMap key={sought} edges={drawn} firing={firing} selected={service} />
              <footer>
                <Legend />
                {drawn.length < edges.length && (
                  <p class="hint">
                    The map shows {count(drawn.length)} of {plural(edges.length, 'edge')}.{' '}
                    <button type="button" aria-expanded={showAll} onClick={() => setShowAll(!showAll)}>
                      {showAll ? 'Hide the list' : `List all ${plural(servicesOf(edges).length, 'service')}`}
                    </button>
                  </p>
                )}
              </footer>
            </>
          )}
          {drawn.length < edges.length && (showAll || drawn.length === 0) && <ServiceGrid edges={edges} />}
        </Card>
      )}
      {edges.length > 0 && (
        <Card title="Edges" hint="The last few seconds, trouble first.">
          <EdgeTable
            edges={edges}
            columns={{
              Amplification: (edge) => (
                <span
                  class={
                    isAmplified(edge)
                      ? `figure ${edge.state === 'storm' ? 'critical' : 'warning'}`
                      : undefined
                  }
                >
                  {amplificationNow(edge)}
                </span>
              ),
              'Attempts/s': ({ recent }) => count(recent.attemptsPerSecond),
              'Extra/s': ({ recent }) => count(recent.extraAttemptsPerSecond),
              Failing: (edge) => (edge.recent.attemptsPerSecond > 0 ? percent(failingShare(edge)) : '–'),
              'Most attempts': (edge) => edge.recent.maxAttempts || '–',
            }}
          />
        </Card>
      )}
    </>
  );
}
