import type { FindingsAnswer, ShownFinding } from '../../collector/api-types.js';
import { counted, formatCount } from '../../conventions/format.js';
import { usePolled } from '../api/polling.js';
import { Awaiting, Badge, EdgeName, Empty, Heading, LastSeen, withCode } from '../elements.js';
import { Choice, Filters, matches, TextField, useFilter } from '../filters.js';
import { edgeKey } from '../map/edges.js';
import { Paged } from '../paging.js';
import { RetrierName } from '../retrier.js';
import { href } from '../routes.js';

const SEVERITIES = { '': 'Any', critical: 'Critical', warning: 'Warning', info: 'Info' };

function FindingEntry({ finding }: { finding: ShownFinding }) {
  return (
    <article class="finding">
      <div>
        <h2>{finding.title}</h2>
        <p>
          <EdgeName caller={finding.caller} callee={finding.callee} />
        </p>
        {finding.retrier && (
          <p>
            Retried by <RetrierName retrier={finding.retrier} />
          </p>
        )}
        <p>
          <Badge tone={finding.severity}>{finding.severity}</Badge> <code>{finding.rule}</code>
        </p>
        <p class="hint">Concerns {counted(finding.size, 'attempt')}</p>
        <LastSeen atMs={finding.lastSeenAtMs} />
      </div>
      <div>
        <p>{withCode(finding.message)}</p>
        <p class="hint">
          {withCode(finding.evidence)}{' '}
          {finding.exampleTraceId && <a href={href('traces', finding.exampleTraceId)}>Example trace</a>}
        </p>
        <p>
          <strong>Fix: </strong>
          {withCode(finding.fix)}
        </p>
      </div>
    </article>
  );
}

export function FindingsView() {
  const { answer, problem } = usePolled<FindingsAnswer>('findings', 3000);
  const [severity, setSeverity] = useFilter('severity', SEVERITIES);
  const [askedRule, setRule] = useFilter('rule');
  const [service, setService] = useFilter('service');
  const findings = answer?.findings ?? [];
  const rules = { '': 'Any', ...Object.fromEntries(findings.map(({ rule, title }) => [rule, title])) };
  const rule = Object.hasOwn(rules, askedRule) ? askedRule : '';
  const chosen = findings.filter(
    (finding) =>
      (!severity || finding.severity === severity) &&
      (!rule || finding.rule === rule) &&
      matches(service, finding.caller, finding.callee),
  );
  if (!answer) return <Awaiting problem={problem} />;
  return (
    <>
      <Heading title="Findings">
        Faults in retry policies that traces show before any outage: the most severe first, then the largest.
      </Heading>
      {findings.length === 0 ? (
        <Empty title="No findings">
          <p>A policy can be judged only once it has been seen to retry, and its traces have settled.</p>
        </Empty>
      ) : (
        <Filters shown={`${formatCount(chosen.length)} of ${counted(findings.length, 'finding')}`}>
          <Choice label="Severity" options={SEVERITIES} value={severity} onChange={setSeverity} />
          <Choice label="Rule" options={rules} value={rule} onChange={setRule} />
          <TextField label="Service" value={service} onChange={setService} />
        </Filters>
      )}
      <Paged name="findings" items={chosen} pageSize={15} class="card entries">
        {(finding) => <FindingEntry key={finding.rule + edgeKey(finding)} finding={finding} />}
      </Paged>
    </>
  );
}
