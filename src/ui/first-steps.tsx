import { pageUrl } from './api/request.js';
import { Empty } from './elements.js';
import type { Status } from './status.js';

/** How to send a first span to this collector. A test runs these commands as they are shown. */
export function FirstSteps({ status, isView }: { status: Status; isView: boolean }) {
  const url = new URL('.', pageUrl()).href.replace(/\/$/, '');
  const start = [
    `npm install PATH/TO/stormgauge-agent-${status.version}.tgz`,
    'export OTEL_SERVICE_NAME=my-service',
    `export STORMGAUGE_COLLECTOR_URL=${url}`,
    ...(status.ingestNeedsToken ? ['export STORMGAUGE_INGEST_TOKEN=THE_TOKEN'] : []),
    'node --import stormgauge-agent/register app.js',
  ];
  return (
    <Empty title="Waiting for the first spans" isView={isView}>
      <p>
        Pack the agent with <code>npm run pack:agent</code> in a clone of stormgauge. Then, in your Node
        service:
      </p>
      <pre>{start.join('\n')}</pre>
      <p>
        In any other language, set <code>OTEL_EXPORTER_OTLP_ENDPOINT</code> to the same address. To see a
        storm first, run <code>npx stormgauge demo --keep</code>.
      </p>
    </Empty>
  );
}
