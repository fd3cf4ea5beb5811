import type { AgentInstance, AgentsAnswer } from '../../collector/control/api-types.js';
import { usePolled } from '../api/polling.js';
import { modeOf } from '../control/mode.js';
import { useOrderSummaries } from '../control/order-summaries.js';
import { Awaiting, Badge, Card, Heading } from '../elements.js';
import { byName } from '../map/edges.js';
import { href, queryOf } from '../routes.js';
import { Lines, Table } from '../table.js';
import { clock } from '../time.js';

const needsALook = ({ status, faults }: AgentInstance) => Number(status === 'silent' || faults.length > 0);

function modesOf({ mode, dependencies }: AgentInstance): string[] {
  const each = dependencies.map((dependency) => {
    const { mode, configuredMode } = dependency;
    return modeOf(dependency) + (mode === configuredMode ? '' : ` (${configuredMode} in its file)`);
  });
  return [mode ?? 'not a stormgauge agent', ...each];
}

function faultsOf({ faults, unseenClients }: AgentInstance): string[] {
  return [
    ...faults,
    ...unseenClients.map(({ client, address }) => `Cannot read ${client}, which calls ${address}`),
  ];
}

export function InstancesView({ id: service }: { id: string }) {
  const { answer, problem } = usePolled<AgentsAnswer>(`agents${queryOf({ service })}`, 3000);
  const summaryOf = useOrderSummaries();
  if (!answer) return <Awaiting problem={problem} />;
  const agents = answer.agents.toSorted(
    (a, b) => needsALook(b) - needsALook(a) || byName(a.instance, b.instance),
  );
  const silence = answer.servicesWithoutLink.includes(service) ? 'link lost' : 'silent';
  return (
    <>
      <Heading title={service}>
        <a href={href('services', service)}>Its callers and dependencies</a> ·{' '}
        <a href="#/fleet">The whole fleet</a>
      </Heading>
      <Card
        title="Instances"
        hint="Those that are silent or have faults come first."
        ifEmpty="No agent of this service is connected."
      >
        {agents.length > 0 && (
          <Table
            title="Instance"
            cells="words"
            rows={agents}
            keyOf={({ id }) => id}
            nameOf={({ instance }) => <bdi>{instance}</bdi>}
            columns={{
              Status: ({ status, lastSeenAtMs }) =>
                status === 'silent' ? (
                  <Badge tone="warning">{`${silence} since ${clock(lastSeenAtMs)}`}</Badge>
                ) : (
                  status
                ),
              Agent: ({ version }) => version ?? '–',
              Mode: (agent) => <Lines lines={modesOf(agent)} />,
              Orders: (agent) => <Lines lines={agent.relevantOrders.map(summaryOf)} />,
              Faults: (agent) => <Lines tone="warning" lines={faultsOf(agent)} />,
            }}
          />
        )}
      </Card>
    </>
  );
}
