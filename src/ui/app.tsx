import type { FunctionComponent } from 'preact';
import { useEffect, useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import type { BriefIncidentsAnswer, StatusAnswer } from '../collector/api-types.js';
import { usePolled, useTrouble } from './api/polling.js';
import { Awaiting, Empty } from './elements.js';
import { useHistoryEntry } from './history.js';
import { Notices } from './notices.js';
import type { PageRoute } from './routes.js';
import { SearchBox } from './search/search-box.js';
import { OverviewContext, type Status, spanlessMs } from './status.js';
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

type ViewComponent = FunctionComponent<{ id: string }>;

/** By the first part of the address. `tab` lists it in the navigation, and `One` is its view when an id follows. */
const SECTIONS: Record<string, { tab?: string; View: ViewComponent; One?: ViewComponent }> = {
  '': { tab: 'Map', View: MapView },
  services: { View: MapView, One: ServiceView },
  incidents: { tab: 'Incidents', View: IncidentsView, One: IncidentView },
  traces: { View: TraceView },
  findings: { tab: 'Findings', View: FindingsView },
  chains: { tab: 'Worst case', View: ChainsView },
  protection: { tab: 'Protection', View: ProtectionView },
  orders: { tab: 'Orders', View: OrdersView },
  fleet: { tab: 'Fleet', View: FleetView, One: InstancesView },
  search: { View: SearchView },
};

const TABS = Object.entries(SECTIONS).filter(([, { tab }]) => tab);

function RoutedView({ section, id }: PageRoute) {
  const [error] = useErrorBoundary();
  if (error) {
    return (
      <Empty title="This view could not be drawn" isView>
        <p>Reload the page: the collector may have been upgraded. The error was: {String(error)}</p>
      </Empty>
    );
  }
  const views = Object.hasOwn(SECTIONS, section) ? SECTIONS[section] : undefined;
  const View = (id && views?.One) || views?.View;
  if (View) return <View id={id} />;
  return (
    <Empty title="No such page" isView>
      <a href="#/">Go to the map</a>
    </Empty>
  );
}

function connectionOf(status: Status | undefined, inTrouble: boolean) {
  if (inTrouble) return { word: 'Not live', tone: 'warning' };
  if (!status) return { word: 'Connecting', tone: 'quiet' };
  return spanlessMs(status) > 0 ? { word: 'No spans', tone: 'warning' } : { word: 'Live', tone: 'good' };
}

export function App() {
  const { key, route } = useHistoryEntry();
  const status = usePolled<StatusAnswer>('status').answer?.status;
  const incidents = usePolled<BriefIncidentsAnswer>('incidents?brief').answer?.incidents;
  const trouble = useTrouble();
  const firing = incidents?.filter(({ status }) => status === 'firing') ?? [];
  const isCritical = firing.some(({ severity }) => severity === 'critical');
  const connection = connectionOf(status, trouble !== undefined);
  const tab = route.section === 'services' ? '' : route.section;

  // Going to another view moves the focus to it. The first load does not, so that Tab starts at the top.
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
          {TABS.map(([section, { tab: title }]) => (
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
          <OverviewContext.Provider value={{ status, incidents }}>
            <RoutedView key={key} {...route} />
          </OverviewContext.Provider>
        ) : (
          <Awaiting problem={trouble} />
        )}
      </main>
    </>
  );
}
