import type { EdgesAnswer, ServicesAnswer } from '../../collector/api-types.js';
import { counted, formatCount } from '../../conventions/format.js';
import { usePolled } from '../api/polling.js';
import { Awaiting, Card, Empty, Heading } from '../elements.js';
import { useRemembered } from '../history.js';
import { IncidentList } from '../incident/list.js';
import { EdgeList } from '../map/edge-list.js';
import { type Ends, rankEdges } from '../map/edges.js';
import { Legend, MAP_HINT, ServiceMap } from '../map/service-map.js';
import { queryOf } from '../routes.js';
import { useOverview } from '../status.js';

const EDGES_A_PAGE = 12;

export function ServiceView({ id: service }: { id: string }) {
  const { incidents } = useOverview();
  const { answer, problem } = usePolled<EdgesAnswer>('edges');
  const senders = usePolled<ServicesAnswer>('services', 10_000).answer?.services;
  const [wantedPage, setPage] = useRemembered('map page', 0);
  if (!answer) return <Awaiting problem={problem} />;

  const touches = ({ caller, callee }: Ends) => caller === service || callee === service;
  const firing = incidents.filter(
    ({ status, path, edges }) => status === 'firing' && (path.includes(service) || edges.some(touches)),
  );
  const edges = rankEdges(answer.edges.filter(touches), firing);
  const callers = edges.filter(({ callee }) => callee === service).length;
  const dependencies = edges.filter(({ caller }) => caller === service).length;
  const lastPage = Math.ceil(edges.length / EDGES_A_PAGE) - 1;
  const page = Math.min(wantedPage, lastPage);
  const first = page * EDGES_A_PAGE;
  const drawn = edges.slice(first, first + EDGES_A_PAGE);
  // Not `disabled`, which would drop the focus at either end.
  const turn = (label: string, to: number) => {
    const exists = to >= 0 && to <= lastPage;
    return (
      <button type="button" aria-disabled={!exists} onClick={() => exists && setPage(to)}>
        {label}
      </button>
    );
  };
  const pager = (
    <div class="actions">
      <span class="hint" role="status">
        Edges {formatCount(first + 1)}–{formatCount(first + drawn.length)} of {formatCount(edges.length)}
      </span>
      {turn('Previous', page - 1)}
      {turn('Next', page + 1)}
    </div>
  );

  return (
    <>
      <Heading title={service}>
        {counted(callers, 'caller')} and {counted(dependencies, 'dependency', 'dependencies')}.{' '}
        <a href="#/">Show every service</a> · <a href={`#/findings${queryOf({ service })}`}>Its findings</a> ·{' '}
        <a href={`#/protection${queryOf({ service })}`}>Its protection</a>
      </Heading>
      <IncidentList incidents={firing} pageSize={3} />
      {edges.length === 0 ? (
        <Empty title="No calls to or from it">
          <p>
            {senders?.some((one) => one.service === service)
              ? 'It sends spans, but none lately shows a call. Check that its outbound calls are traced.'
              : 'This collector has seen none lately. Check the name, and that the service sends its spans here.'}
          </p>
        </Empty>
      ) : (
        <>
          <Card title="Service map" hint={MAP_HINT} action={lastPage > 0 && pager}>
            <ServiceMap key={page} edges={drawn} firing={firing} selected={service} />
            <footer>
              <Legend />
            </footer>
          </Card>
          <EdgeList edges={edges} />
        </>
      )}
    </>
  );
}
