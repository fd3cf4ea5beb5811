import { useEffect, useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import type { IncidentsAnswer, ListedIncident, StatusAnswer } from '../collector/api-types.js';
import { type Status, usePolled } from './api.js';
import { Empty, Loading } from './elements.js';
import { Notices } from './notices.js';
import { type Route, useRoute } from './routes.js';
import { ChainsView } from './views/chains.js';
import { FindingsView } from './views/findings.js';
import { IncidentView } from './views/incident.js';
import { IncidentsView } from './views/incidents.js';
import { MapView } from './views/map.js';
import { ProtectionView } from './views/protection.js';
import { TraceView } from './views/trace.js';

const TABS = {
  '': 'Map',
  incidents: 'Incidents',
  findings: 'Findings',
  chains: 'Worst case',
  protection: 'Protection',
};

interface ViewProps {
  route: Route;
  status: Status;
  incidents: ListedIncident[];
  connected: boolean;
}

function View({ route: { section, id }, status, incidents, connected }: ViewProps) {
  const [error] = useErrorBoundary();
  if (error) {
    return (
      <Empty title="This view could not be drawn">
        <p>Reload the page: the collector may have been upgraded. The error was: {String(error)}</p>
      </Empty>
    );
  }
  switch (section) {
    case '':
    case 'services':
      return <MapView service={id} status={status} incidents={incidents} connected={connected} />;
    case 'incidents':
      return id ? (
        <IncidentView id={id} nowMs={status.nowMs} />
      ) : (
        <IncidentsView incidents={incidents} nowMs={status.nowMs} />
      );
    case 'traces':
      return <TraceView id={id} incidents={incidents} />;
    case 'findings':
      return <FindingsView />;
    case 'chains':
      return <ChainsView />;
    case 'protection':
      return <ProtectionView />;
    default:
      return (
        <Empty title="No such page">
          <a href="#/">Go to the map</a>
        </Empty>
      );
  }
}

export function App() {
  const route = useRoute();
  const { answer, problem } = usePolled<StatusAnswer>('status');
  const listed = usePolled<IncidentsAnswer>('incidents');
  const status = answer?.status;
  const incidents = listed.answer?.incidents;
  const trouble = problem ?? listed.problem;
  const storms =
    incidents?.filter(({ status, kind }) => status === 'firing' && kind !== 'contained').length ?? 0;
  const tab = route.section === 'services' ? '' : route.section;
  const place = `${route.section}/${route.id}`;

  // Only the reader's own navigation moves the focus and the scroll position.
  const main = useRef<HTMLElement>(null);
  const lastPlace = useRef(place);
  useLayoutEffect(() => {
    if (lastPlace.current === place) return;
    lastPlace.current = place;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [place]);

  useEffect(() => {
    const state = trouble ? 'Disconnected · ' : storms > 0 ? `(${storms}) Retry storm · ` : '';
    document.title = `${state}stormgauge`;
  }, [storms, trouble]);

  return (
    <>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header class="top">
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" width="22" height="22" />
          stormgauge
        </a>
        <nav aria-label="Views">
          {Object.entries(TABS).map(([section, title]) => (
            <a key={section} href={`#/${section}`} aria-current={section === tab ? 'page' : undefined}>
              {title}
              {section === 'incidents' && storms > 0 && <span class="count">{storms}</span>}
            </a>
          ))}
        </nav>
        <span class={`connection ${trouble ? 'warning' : status ? 'good' : 'quiet'}`}>
          {trouble ? 'Not live' : status ? 'Live' : 'Connecting'}
        </span>
      </header>
      <main ref={main} tabIndex={-1} class={trouble ? 'stale' : undefined}>
        <Notices problem={trouble} status={status} />
        {status && incidents ? (
          <View key={place} route={route} status={status} incidents={incidents} connected={!trouble} />
        ) : (
          !trouble && <Loading />
        )}
      </main>
    </>
  );
}
