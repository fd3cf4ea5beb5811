import type { BriefIncident, EdgesAnswer } from '../../collector/api-types.js';
import { counted, formatCount } from '../../conventions/format.js';
import { usePolled } from '../api/polling.js';
import { pageUrl } from '../api/request.js';
import { Awaiting, Card, Empty, Heading } from '../elements.js';
import { useRemembered } from '../history.js';
import { IncidentList } from '../incident/list.js';
import { mostUrgentFirst } from '../incident/urgency.js';
import { EdgeList } from '../map/edge-list.js';
import { atAGlance, type MapEdge, rankEdges, servicesOf, troubleFirst } from '../map/edges.js';
import { ServiceGrid } from '../map/service-grid.js';
import { Legend, MAP_HINT, ServiceMap } from '../map/service-map.js';
import { type Status, silenceMs } from '../status.js';
import { clock, elapsed } from '../time.js';

interface Props {
  status: Status;
  incidents: BriefIncident[];
  connected: boolean;
}

function Verdict({ status, incidents, connected, edges }: Props & { edges: MapEdge[] }) {
  const storms = incidents.filter(({ kind }) => kind === 'storm').length;
  const suspected = incidents.filter(({ kind }) => kind === 'suspected').length;
  const troubled = edges.filter(({ state }) => state === 'troubled').length;
  const some = (count: number, noun: string) =>
    count === 1 ? `A ${noun} is` : `${counted(count, noun)} are`;
  if (storms > 0) return <Heading title={`${some(storms, 'retry storm')} under way`} />;
  if (suspected > 0) return <Heading title={`${some(suspected, 'retry storm')} suspected`} />;
  if (incidents.length > 0) return <Heading title={`${some(incidents.length, 'failure')} being contained`} />;
  if (!connected) return <Heading title={`No storm as of ${clock(status.nowMs)}`} />;
  if (silenceMs(status) > 0) return <Heading title={`No spans for ${elapsed(silenceMs(status))}`} />;
  return (
    <Heading title="No retry storm">
      Watching {counted(servicesOf(edges).length, 'service')} and {counted(edges.length, 'edge')}.
      {troubled > 0 &&
        ` ${counted(troubled, 'edge is', 'edges are')} retrying or failing, short of an incident.`}
    </Heading>
  );
}

function NoEdges({ status, isView }: { status: Status; isView: boolean }) {
  if (status.spansReceived > 0) {
    return (
      <Empty title="No calls between services yet" isView={isView}>
        <p>
          {counted(status.spansReceived, 'span')} arrived, but none lately shows one service calling another.
          Check that outbound calls are traced.
        </p>
      </Empty>
    );
  }
  const endpoint = new URL('.', pageUrl()).href.replace(/\/$/, '');
  return (
    <Empty title="Waiting for the first spans" isView={isView}>
      <p>Start a Node service with the agent, or point any OpenTelemetry exporter at this address.</p>
      <pre>{`export OTEL_SERVICE_NAME=my-service\nexport OTEL_EXPORTER_OTLP_ENDPOINT=${endpoint}\nnode --import stormgauge/register app.js`}</pre>
      <p>
        To see a storm first, run <code>stormgauge demo --keep</code>.
      </p>
    </Empty>
  );
}

function EstateMap({ edges, firing }: { edges: MapEdge[]; firing: BriefIncident[] }) {
  const [isListed, setListed] = useRemembered('services listed', false);
  const drawn = atAGlance(edges);
  if (drawn.length === 0) {
    return (
      <Card
        title="Service map"
        hint="Too many to draw, and none is in trouble. Pick a service to see its callers and dependencies."
      >
        <ServiceGrid services={troubleFirst(edges)} />
      </Card>
    );
  }
  const isPart = drawn.length < edges.length;
  return (
    <Card title="Service map" hint={MAP_HINT}>
      <ServiceMap edges={drawn} firing={firing} selected="" />
      <footer>
        <Legend />
        {isPart && (
          <p class="hint">
            The map shows {formatCount(drawn.length)} of {counted(edges.length, 'edge')}.{' '}
            <button type="button" aria-expanded={isListed} onClick={() => setListed(!isListed)}>
              {isListed ? 'Hide the list' : `List all ${counted(servicesOf(edges).length, 'service')}`}
            </button>
          </p>
        )}
      </footer>
      {isPart && isListed && <ServiceGrid services={troubleFirst(edges)} />}
    </Card>
  );
}

export function MapView({ status, incidents, connected }: Props) {
  const { answer, problem } = usePolled<EdgesAnswer>('edges');
  const firing = mostUrgentFirst(incidents.filter((incident) => incident.status === 'firing'));
  if (!answer && firing.length === 0) return <Awaiting problem={problem} />;
  const edges = rankEdges(answer?.edges ?? [], firing);
  const hasVerdict = edges.length > 0 || firing.length > 0;
  return (
    <>
      {hasVerdict && <Verdict status={status} incidents={firing} connected={connected} edges={edges} />}
      <IncidentList incidents={firing} nowMs={status.nowMs} pageSize={3} />
      {edges.length > 0 ? (
        <>
          <EstateMap edges={edges} firing={firing} />
          <EdgeList edges={edges} />
        </>
      ) : (
        answer && <NoEdges status={status} isView={!hasVerdict} />
      )}
    </>
  );
}
