import { sumOf } from '../../analysis/lists.js';
import type { AgentInstance, AgentsAnswer, FleetService } from '../../collector/control/api-types.js';
import { byService } from '../../collector/control/fleet-view.js';
import { counted, formatCount, formatDuration, formatList } from '../../conventions/format.js';
import { CollectorApi } from '../collector-api.js';
import { type Fact, printJson, Screen } from '../screen.js';

export interface AgentsFlags {
  service?: string;
  collector?: string;
  json?: true;
}

export async function agents({ service, collector, json }: AgentsFlags): Promise<void> {
  const answer = await new CollectorApi(collector).get<AgentsAnswer>('agents', { service });
  if (json) return printJson(answer);
  const screen = new Screen(process.stdout);
  const services = byService(answer);
  const connected = sumOf(services, (each) => each.connected);
  if (services.length > 0)
    screen.say(`${counted(connected, 'instance')} of ${counted(services.length, 'service')} connected.`);
  else
    screen.say(
      `No agent${service ? ` of ${service}` : ''} is connected. Set STORMGAUGE_CONTROL_URL in a service to the collector's address.`,
    );
  for (const each of services) {
    const instances = answer.agents.filter((agent) => agent.service === each.service);
    const down = answer.outages.filter(({ caller }) => caller === each.service).map(({ callee }) => callee);
    screen.heading(`${each.service}: ${counted(each.connected, 'instance')}`);
    screen.facts([...factsOf(each, instances, down), ...(service ? instances.map(instanceFact) : [])], '  ');
  }
  if (!service) screen.list('Sending spans, with no agent connected', answer.servicesWithoutAgent);
}

function factsOf(service: FleetService, all: AgentInstance[], down: string[]): Fact[] {
  /** Adds how many instances the text is true of, unless that is all of them. */
  const some = (text: string, instances: number) =>
    instances === service.connected ? text : `${text} (on ${formatCount(instances)})`;
  const silent = all.filter(({ status }) => status === 'silent').map(({ instance }) => instance);
  const facts: Fact[] = [
    ['Version', service.versions.map(({ version, instances }) => some(version, instances)).join(', ')],
    ['Mode', service.modes.map(({ mode, instances }) => some(mode, instances)).join(', ')],
    ...service.dependencies.map(
      ({ name, mode, retriesStopped, instances }, i): Fact => [
        i === 0 ? 'Calls' : '',
        some(`${name}: ${mode}${retriesStopped ? ', retries stopped' : ''}`, instances),
      ],
    ),
    ['Orders', service.orders.map(({ id, instances }) => some(id, instances)).join(', ')],
    ['Down', formatList(down)],
    ...service.faults.map(({ text, instances }): Fact => ['Fault', some(text, instances)]),
    ...service.unseenClients.map(
      ({ address, client, advice, instances }): Fact => [
        'Unseen',
        some(`${address}, through ${client}. ${advice}`, instances),
      ],
    ),
    ['Link', service.state === 'link-lost' ? 'lost: its spans still arrive, but it takes no new orders' : ''],
    ['Silent', formatList(silent)],
  ];
  return facts.filter(([, text]) => text !== '');
}

function instanceFact({ instance, status, lastSeenAtMs }: AgentInstance): Fact {
  return ['Instance', `${instance}: ${status}, last heard ${formatDuration(Date.now() - lastSeenAtMs)} ago`];
}
