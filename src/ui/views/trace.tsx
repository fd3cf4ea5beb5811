import type { TraceAnswer } from '../../collector/api-types.js';
import { usePolled } from '../api/polling.js';
import { Awaiting, Card, Empty, Heading } from '../elements.js';
import { titleOf } from '../incident/wording.js';
import { encoded, href } from '../routes.js';
import { useOverview } from '../status.js';
import { describeTrace, Waterfall } from '../trace/waterfall.js';

export function TraceView({ id }: { id: string }) {
  const { answer, problem } = usePolled<TraceAnswer>(`traces/${encoded(id)}`, 3000);
  const incident = useOverview().incidents.find(({ exampleTraceId }) => exampleTraceId === id);
  if (!answer && problem?.kind !== 'not-found') return <Awaiting problem={problem} />;
  return (
    <>
      <Heading title="Trace">
        <code class="id">{id}</code>
        {incident && <a href={href('incidents', incident.id)}>{titleOf(incident)}</a>}
      </Heading>
      {answer ? (
        <Card title="Waterfall" hint={describeTrace(answer.trace)}>
          <Waterfall trace={answer.trace} isBrief={false} />
        </Card>
      ) : (
        <Empty title="The collector does not have this trace">
          <p>
            The collector keeps spans only briefly, apart from the examples of incidents and findings. Look
            the id up in your tracing backend.
          </p>
        </Empty>
      )}
    </>
  );
}
