import type { BriefIncident, EdgesAnswer, ServicesAnswer } from '../../collector/api-types.js';
import { counted, formatCount } from '../../conventions/format.js';
import { usePolled, useTrouble } from '../api/polling.js';
import { Awaiting, Card, Empty, Heading } from '../elements.js';
import { FirstSteps } from '../first-steps.js';
import { useRemembered } from '../history.js';
import { IncidentList } from '../incident/list.js';
import { mostUrgentFirst } from '../incident/urgency.js';
import { EdgeList } from '../map/edge-list.js';
import { atAGlance, byName, type MapEdge, rankEdges, servicesOf, troubleFirst } from '../map/edges.js';
import { ServiceGrid } from '../map/service-grid.js';
import { Legend, MAP_HINT, ServiceMap } from '../map/service-map.js';
import { type Status, spanlessMs, useOverview } from '../status.js';
import { clock, elapsed } from '../time.js';

interface Estate {
  edges: MapEdge[];
  /** The services at either end of an edge, and those that send spans but have no edge. */
  services: string[];
  firing: BriefIncident[];
}

function Headline({ firing, edges, services }: Estate) {
  const { status } = useOverview();
  const trouble = useTrouble();
  const storms = firing.filter(({ kind }) => kind === 'storm').length;
  const suspected = firing.filter(({ kind }) => kind === 'suspected').length;
  const troubled = edges.filter(({ state }) => state === 'troubled').length;
  const some = (count: number, noun: string) =>
    count === 1 ? `A ${noun} is` : `${counted(count, noun)} are`;
  if (storms > 0) return <Heading title={`${some(storms, 'retry storm')} under way`} />;
  if (suspected > 0) return <Heading title={`${some(suspected, 'retry storm')} suspected`} />;
  if (firing.length > 0) return <Heading title={`${some(firing.length, 'failure')} being contained`} />;
  if (trouble) return <Heading title={`No storm as of ${clock(status.nowMs)}`} />;
  if (spanlessMs(status) > 0) return <Heading title={`No spans for ${elapsed(spanlessMs(status))}`} />;
  return (
    <Heading title="No retry storm">
      Watching {counted(services.length, 'service')} and {counted(edges.length, 'edge')}.
      {troubled > 0 &&
        ` ${counted(troubled, 'edge is', 'edges are')} retrying or failing, short of an incident.`}
    </Heading>
  );
}

function NoEdges({ status, isView }: { status: Status; isView: boolean }) {
  if (status.spansReceived === 0) return <FirstSteps status={status} isView={isView} />;
  return (
    <Empty title="No calls between services yet" isView={isView}>
      <p>
        {counted(status.spansReceived, 'span')} arrived, but none lately shows one service calling another.
        Check that outbound calls are traced.
      </p>
    </Empty>
  );
}

function EstateMap({ edges, services, firing }: Estate) {
  const [isListed, setListed] = useRemembered('services listed', false);
  const drawn = atAGlance(edges);
  if (drawn.length === 0) {
    return (
      <Card
        title="Service map"
        hint="Too many to draw, and none is in trouble. Pick a service to see its callers and dependencies."
      >
        <ServiceGrid {...troubleFirst(edges, services)} />
      </Card>
    );
  }
  const isPart = drawn.length < edges.length;
  return (
    <Card title="Service map" hint={MAP_HINT}>
      <ServiceMap edges={drawn} firing={firing} />
      <footer>
        <Legend />
        {isPart && (
          <p class="hint">
            The map shows {formatCount(drawn.length)} of {counted(edges.length, 'edge')}.{' '}
            <button type="button" aria-expanded={isListed} onClick={() => setListed(!isListed)}>
              {isListed ? 'Hide the list' : `List all ${counted(services.length, 'service')}`}
            </button>
          </p>
        )}
      </footer>
      {isPart && isListed && <ServiceGrid {...troubleFirst(edges, services)} />}
    </Card>
  );
}

export function MapView() {
  const { status, incidents } = useOverview();
  const { answer, problem } = usePolled<EdgesAnswer>('edges');
  const senders = usePolled<ServicesAnswer>('services', 3000).answer?.services ?? [];
  const firing = mostUrgentFirst(incidents.filter((incident) => incident.status === 'firing'));
  if (!answer && firing.length === 0) return <Awaiting problem={problem} />;
  const edges = rankEdges(answer?.edges ?? [], firing);
  const linked = new Set(servicesOf(edges));
  const unlinked = senders.flatMap(({ service }) => (linked.has(service) ? [] : service)).sort(byName);
  const services = [...linked, ...unlinked];
  const hasHeadline = edges.length > 0 || firing.length > 0;
  return (
    <>
      {hasHeadline && <Headline services={services} edges={edges} firing={firing} />}
      <IncidentList incidents={firing} pageSize={3} />
      {edges.length > 0 && <EstateMap services={services} edges={edges} firing={firing} />}
      {edges.length > 0 && <EdgeList edges={edges} />}
      {edges.length === 0 && answer && <NoEdges status={status} isView={!hasHeadline} />}
      {unlinked.length > 0 && (
        <Card
          title="Services with no edge"
          hint="They send spans, but none lately shows a call to or from another service."
        >
          <ServiceGrid name="unlinked" services={unlinked} />
        </Card>
      )}
    </>
  );
}
