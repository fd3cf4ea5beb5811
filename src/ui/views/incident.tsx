import { useLayoutEffect, useRef } from 'preact/hooks';
import type { IncidentAnswer } from '../../collector/api-types.js';
import { keepAnswer, usePolled } from '../api/polling.js';
import { pageUrl } from '../api/request.js';
import { IncidentActions } from '../control/incident-actions.js';
import { CopyButton } from '../copy-button.js';
import { Awaiting, Empty } from '../elements.js';
import { IncidentDetails } from '../incident/details.js';
import { download } from '../incident/export.js';
import { toMarkdown } from '../incident/markdown.js';
import { encoded, href } from '../routes.js';
import { useOverview } from '../status.js';

export function IncidentView({ id }: { id: string }) {
  const { nowMs } = useOverview().status;
  const { answer, answeredAtMs, problem } = usePolled<IncidentAnswer>(`incidents/${encoded(id)}`);
  const trace = answer?.incident.exampleTrace;
  useLayoutEffect(() => {
    if (trace) keepAnswer(`traces/${encoded(trace.traceId)}`, { answer: { trace }, answeredAtMs });
  }, [trace, answeredAtMs]);
  // While polls fail, the incident's duration stops counting, since the storm may have ended meanwhile.
  const asOfMs = useRef(nowMs);
  if (!problem) asOfMs.current = nowMs;

  if (!answer && problem?.kind === 'not-found') {
    return (
      <Empty title="No such incident" isView>
        <p>
          The address may be mistyped, or the incident may be past the retention limit or belong to another
          collector.
        </p>
        <a href="#/incidents">See all incidents</a>
      </Empty>
    );
  }
  if (!answer) return <Awaiting problem={problem} />;

  const { incident } = answer;
  const link = pageUrl() + href('incidents', id);
  const actions = (
    <>
      <CopyButton label="Copy as Markdown" text={() => toMarkdown(incident, link)} />
      <button type="button" onClick={() => download({ incident, nowMs: asOfMs.current, link })}>
        Export as HTML
      </button>
    </>
  );
  return (
    <IncidentDetails incident={incident} nowMs={asOfMs.current} actions={actions}>
      {problem?.kind !== 'not-found' && <IncidentActions incident={incident} />}
    </IncidentDetails>
  );
}
