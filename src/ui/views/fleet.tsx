import type { FleetAnswer, FleetService } from '../../collector/control/api-types.js';
import { counted, formatCount } from '../../conventions/format.js';
import { usePolled } from '../api/polling.js';
import { modeOf } from '../control/mode.js';
import { useOrderSummaries } from '../control/order-summaries.js';
import { Awaiting, Badge, Card, EdgeName, Heading, withCode } from '../elements.js';
import { Filters, matches, TextField, useFilter } from '../filters.js';
import { byName, edgeKey } from '../map/edges.js';
import { ServiceGrid } from '../map/service-grid.js';
import { href } from '../routes.js';
import { Lines, Table } from '../table.js';
import { clock } from '../time.js';

const needsALook = ({ silent, faults }: FleetService) => Number(silent > 0 || faults.length > 0);

/** Says on how many instances something holds, unless that is all of them. */
const share = (text: string, instances: number, { connected }: FleetService) =>
  instances === connected ? text : `${text} (${formatCount(instances)} of ${formatCount(connected)})`;

const shares = <Item extends { instances: number }>(
  service: FleetService,
  items: Item[],
  textOf: (item: Item) => string,
) => items.map((item) => share(textOf(item), item.instances, service));

const modesOf = (row: FleetService) => [
  ...shares(row, row.modes, ({ mode }) => mode),
  ...shares(row, row.dependencies, modeOf),
];

function Instances({ state, connected, silent }: FleetService) {
  if (state === 'link-lost') {
    return (
      <>
        <Badge tone="warning">link lost</Badge>
        <p class="hint">It runs and sends spans, but no order can reach it.</p>
      </>
    );
  }
  return (
    <>
      {formatCount(connected)} {silent > 0 && <Badge tone="warning">{formatCount(silent)} silent</Badge>}
    </>
  );
}

function Services({ services }: { services: FleetService[] }) {
  const summaryOf = useOrderSummaries();
  return (
    <Table
      title="Service"
      cells="words"
      rows={services}
      keyOf={({ service }) => service}
      nameOf={({ service }) => (
        <a href={href('fleet', service)}>
          <bdi>{service}</bdi>
        </a>
      )}
      columns={{
        Instances: (row) => <Instances {...row} />,
        Agent: (row) => <Lines lines={shares(row, row.versions, ({ version }) => version)} />,
        Mode: (row) => <Lines lines={modesOf(row)} />,
        Orders: (row) => <Lines lines={shares(row, row.orders, ({ id }) => summaryOf(id))} />,
        Faults: (row) => <Lines tone="warning" lines={shares(row, row.faults, ({ text }) => text)} />,
      }}
    />
  );
}

function UnseenClients({ services }: { services: FleetService[] }) {
  const rows = services.flatMap((service) => service.unseenClients.map((unseen) => ({ service, ...unseen })));
  if (rows.length === 0) return null;
  return (
    <Card
      title="Clients that the agent cannot read"
      hint="Their connections are counted. Their calls are not seen, and neither protect nor an order reaches them."
    >
      <Table
        title="Service → address"
        cells="words"
        rows={rows}
        keyOf={({ service, address, client }) => JSON.stringify([service.service, address, client])}
        nameOf={({ service, address }) => <EdgeName caller={service.service} callee={address} />}
        columns={{
          Client: ({ client, instances, service }) => share(client, instances, service),
          'What to do': ({ advice }) => withCode(advice),
        }}
      />
    </Card>
  );
}

export function FleetView() {
  const { answer, problem } = usePolled<FleetAnswer>('fleet', 2000);
  const [name, setName] = useFilter('service');
  if (!answer) return <Awaiting problem={problem} />;

  const services = answer.services
    .filter(({ service }) => matches(name, service))
    .sort((a, b) => needsALook(b) - needsALook(a) || byName(a.service, b.service));
  const unconnected = answer.servicesWithoutAgent.filter((service) => matches(name, service)).sort(byName);
  const instances = services.reduce((sum, { connected }) => sum + connected, 0);
  return (
    <>
      <Heading title="Fleet">
        The agents that are connected to this collector, and so would obey an order.
      </Heading>
      <Filters shown={`${counted(instances, 'instance')} of ${counted(services.length, 'service')}`}>
        <TextField label="Service" value={name} onChange={setName} />
      </Filters>
      {answer.outages.length > 0 && (
        <Card
          title="Told of an outage"
          hint="The collector sees these dependencies down, so agents in protect hold back their retries."
        >
          <Table
            title="Caller → callee"
            rows={answer.outages}
            keyOf={edgeKey}
            nameOf={(outage) => <EdgeName {...outage} />}
            columns={{ Since: ({ sinceMs }) => clock(sinceMs) }}
          />
        </Card>
      )}
      <UnseenClients services={services} />
      <Card
        title="Connected"
        hint="Those with faults or silent instances come first."
        ifEmpty="None. An agent connects when `STORMGAUGE_CONTROL_URL` is set to this collector."
      >
        {services.length > 0 && <Services services={services} />}
      </Card>
      {unconnected.length > 0 && (
        <Card
          title={`${counted(unconnected.length, 'service')} with no connected agent`}
          hint="They send spans, but no order can reach them."
        >
          <ServiceGrid services={unconnected} />
        </Card>
      )}
    </>
  );
}
