import { counted, formatCount } from '../../conventions/format.js';
import { Empty, Heading } from '../elements.js';
import { Choice, Filters, matches, TextField, useFilter } from '../filters.js';
import { IncidentList } from '../incident/list.js';
import { severityOf } from '../incident/wording.js';
import { useOverview } from '../status.js';

const STATES = { '': 'Any', firing: 'Open', resolved: 'Resolved' };
const SEVERITIES = { '': 'Any', Critical: 'Critical', Warning: 'Warning', Contained: 'Contained' };

export function IncidentsView() {
  const { incidents } = useOverview();
  const [state, setState] = useFilter('state', STATES);
  const [severity, setSeverity] = useFilter('severity', SEVERITIES);
  const [service, setService] = useFilter('service');
  const chosen = incidents.filter(
    (incident) =>
      (!state || incident.status === state) &&
      (!severity || severityOf(incident).word === severity) &&
      matches(service, incident.rootCause, ...incident.path, ...incident.edges.map(({ caller }) => caller)),
  );
  return (
    <>
      <Heading title="Incidents">
        Each is one fault, from onset to recovery. Open ones come first, the gravest at the top.
      </Heading>
      {incidents.length === 0 ? (
        <Empty title="No incidents">
          <p>One opens when a dependency fails and retries multiply its load.</p>
          <a href="#/chains">See what an outage would bring</a>
        </Empty>
      ) : (
        <Filters shown={`${formatCount(chosen.length)} of ${counted(incidents.length, 'incident')}`}>
          <Choice label="State" options={STATES} value={state} onChange={setState} />
          <Choice label="Severity" options={SEVERITIES} value={severity} onChange={setSeverity} />
          <TextField label="Service" value={service} onChange={setService} />
        </Filters>
      )}
      <IncidentList incidents={chosen} pageSize={10} />
    </>
  );
}
