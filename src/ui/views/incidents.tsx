import type { ListedIncident } from '../../collector/api-types.js';
import { Empty, Heading } from '../elements.js';
import { IncidentList } from '../incident/list.js';

export function IncidentsView({ incidents, nowMs }: { incidents: ListedIncident[]; nowMs: number }) {
  return (
    <>
      <Heading title="Incidents">Each is one storm, from onset to recovery. Open ones come first.</Heading>
      <IncidentList incidents={incidents} nowMs={nowMs} />
      {incidents.length === 0 && (
        <Empty title="No incidents">
          <p>One opens when a dependency fails and retries multiply its load.</p>
          <a href="#/chains">See what an outage would bring</a>
        </Empty>
      )}
    </>
  );
}
