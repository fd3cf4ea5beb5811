/** Says what a dependency is and how it fails: "PostgreSQL at 10.0.0.5:5432 refuses connections". */
import { formatList } from '../../../conventions/format.js';
import { type Incident, isAddress } from '../../incident.js';
import type { TypicalFailure } from '../../recent/service-log.js';
import { causeOf } from './wording.js';

/** By `db.system` or `rpc.system`. Any other is shown as its span spells it. */
const SYSTEMS = new Map([
  ['postgresql', 'PostgreSQL'],
  ['mysql', 'MySQL'],
  ['mariadb', 'MariaDB'],
  ['mongodb', 'MongoDB'],
  ['redis', 'Redis'],
  ['elasticsearch', 'Elasticsearch'],
  ['grpc', 'The gRPC service'],
]);
const CAUSES = {
  refused: 'refuses connections',
  dns: 'cannot be found in DNS',
  reset: 'resets connections',
  none: '',
};

export function failureText(incident: Incident, typical: TypicalFailure | null): string {
  const { addresses, symptom } = incident;
  if (!typical) return '';
  const { system, protocol } = typical.site;
  const name = causeOf(incident);
  const kind = SYSTEMS.get(system) ?? system;
  const places = isAddress(name) ? formatList([...new Set([name, ...addresses])]) : '';
  const subject = places
    ? `${kind || (protocol === 'http' ? 'The HTTP service' : 'The service')} at ${places}`
    : `${name}${protocol === 'db' && kind ? ` (${kind})` : ''}`;
  return `${subject} ${symptom === 'shedding' ? 'is shedding load' : symptom === 'slow' ? 'is slow' : mannerOf(typical)}`;
}

function mannerOf({ result, status, cause, site }: TypicalFailure): string {
  if (CAUSES[cause]) return CAUSES[cause];
  if (result === 'unreachable') return 'cannot be reached';
  if (result === 'abandoned') return 'does not answer in time';
  if (result === 'throttled') return 'is throttling calls';
  if (site.protocol !== 'http' || status < 0) return 'answers with errors';
  return status < 300 ? `fails calls that it answers with ${status}` : `answers ${status}`;
}
