import { useEffect, useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import type { BriefIncident, BriefIncidentsAnswer, StatusAnswer } from '../collector/api-types.js';
import { usePolled, useTrouble } from './api/polling.js';
import { Awaiting, Empty } from './elements.js';
import { useVisit } from './history.js';
import { Notices } from './notices.js';
import type { PageRoute } from './routes.js';
import { SearchBox } from './search/search-box.js';
import { CollectorStatus, type Status, spanlessMs } from './status.js';
import { ChainsView } from './views/chains.js';
import { FindingsView } from './views/findings.js';
import { FleetView } from './views/fleet.js';
import { IncidentView } from './views/incident.js';
import { IncidentsView } from './views/incidents.js';
import { InstancesView } from './views/instances.js';
import { MapView } from './views/map.js';
import { OrdersView } from './views/orders.js';
import { ProtectionView } from './views/protection.js';
import { SearchView } from './views/search.js';
import { ServiceView } from './views/service.js';
import { TraceView } from './views/trace.js';

const TABS = {
  '': 'Map',
  incidents: 'Incidents',
  findings: 'Findings',
  chains: 'Worst case',
  protection: 'Protection',
  orders: 'Orders',
  fleet: 'Fleet',
};

interface ViewProps {
  route: PageRoute;
  status: Status;
  incidents: BriefIncident[];
  connected: boolean;
}

function View({ route: { section, id }, status, incidents, connected }: ViewProps) {
  const [error] = useErrorBoundary();
  if (error) {
    return (
      <Empty title="This view could not be drawn" isView>
        <p>Reload the page: the collector may have been upgraded. The error was: {String(error)}</p>
      </Empty>
    );
  }
  switch (section) {
    case '':
    case 'services':
      return id ? (
        <ServiceView service={id} incidents={incidents} nowMs={status.nowMs} />
      ) : (
        <MapView status={status} incidents={incidents} connected={connected} />
      );
    case 'incidents':
      return id ? (
        <IncidentView id={id} nowMs={status.nowMs} />
      ) : (
        <IncidentsView incidents={incidents} nowMs={status.nowMs} />
      );
    case 'traces':
      return <TraceView id={id} incidents={incidents} />;
    case 'search':
      return <SearchView query={id} incidents={incidents} />;
    case 'findings':
      return <FindingsView />;
    case 'chains':
      return <ChainsView />;
    case 'protection':
      return <ProtectionView />;
    case 'orders':
      return <OrdersView nowMs={status.nowMs} />;
    case 'fleet':
      return id ? <InstancesView service={id} /> : <FleetView />;
    default:
      return (
        <Empty title="No such page" isView>
          <a href="#/">Go to the map</a>
        </Empty>
      );
  }
}

function connectionOf(status: Status | undefined, inTrouble: boolean) {
  if (inTrouble) return { word: 'Not live', tone: 'warning' };
  if (!status) return { word: 'Connecting', tone: 'quiet' };
  return spanlessMs(status) > 0 ? { word: 'No spans', tone: 'warning' } : { word: 'Live', tone: 'good' };
}

export function App() {
  const { key, route } = useVisit();
  const status = usePolled<StatusAnswer>('status').answer?.status;
  const incidents = usePolled<BriefIncidentsAnswer>('incidents?brief').answer?.incidents;
  const trouble = useTrouble();
  const firing = incidents?.filter(({ status }) => status === 'firing') ?? [];
  const isCritical = firing.some(({ severity }) => severity === 'critical');
  const connection = connectionOf(status, trouble !== undefined);
  const tab = route.section === 'services' ? '' : route.section;

  // Only the reader's own navigation moves the focus.
  const main = useRef<HTMLElement>(null);
  const firstKey = useRef<number | null>(key);
  useLayoutEffect(() => {
    if (firstKey.current !== key) main.current?.focus({ preventScroll: true });
    firstKey.current = null;
  }, [key]);

  const title = [
    connection.tone === 'warning' && connection.word,
    firing.length > 0 && `(${firing.length}) Open incident${firing.length > 1 ? 's' : ''}`,
    'stormgauge',
  ]
    .filter(Boolean)
    .join(' · ');
  useEffect(() => {
    document.title = title;
  }, [title]);

  return (
    <>
      <header class="top">
        <button type="button" class="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" width="22" height="22" />
          stormgauge
        </a>
        <nav aria-label="Views">
          {Object.entries(TABS).map(([section, title]) => (
            <a key={section} href={`#/${section}`} aria-current={section === tab ? 'page' : undefined}>
              {title}
              {section === 'incidents' && firing.length > 0 && (
                <span class={`count ${isCritical ? 'critical' : 'warning'}`}>{firing.length}</span>
              )}
            </a>
          ))}
        </nav>
        <SearchBox key={key} incidents={incidents ?? []} />
        <span class={`connection ${connection.tone}`}>{connection.word}</span>
      </header>
      <main ref={main} tabIndex={-1} class={trouble ? 'stale' : undefined}>
        <Notices trouble={trouble} status={status} />
        {status && incidents ? (
          <CollectorStatus.Provider value={status}>
            <View key={key} route={route} status={status} incidents={incidents} connected={!trouble} />
          </CollectorStatus.Provider>
        ) : (
          <Awaiting problem={trouble} />
        )}
      </main>
    </>
  );
}
