import type { Finding, FindingsAnswer } from '../../collector/api-types.js';
import { usePolled } from '../api.js';
import { Badge, EdgeName, Empty, Heading, Loading, usePaged } from '../elements.js';
import { edgeKey } from '../map/edges.js';
import { href } from '../routes.js';

const TITLES: Record<Finding['rule'], string> = {
  'retry-multiplication': 'Retries multiply along a chain',
  'no-backoff': 'Retries with no wait',
  'fixed-backoff': 'The wait between retries never grows',
  'no-jitter': 'Retries are not spread out',
  'non-idempotent-retry': 'Writes are retried without an idempotency key',
  'non-retryable-retry': 'Retries that cannot succeed',
  'timeout-inversion': 'The caller gives up before its callee does',
  'no-retry-budget': 'Retries have no budget',
  'retry-after-ignored': 'Retry-After is ignored',
  'thundering-herd': 'Retries arrive in waves',
};

function RuleCard({ rule, findings }: { rule: Finding['rule']; findings: Finding[] }) {
  const [shown, more] = usePaged(findings, 5);
  return (
    <section class="card" aria-label={TITLES[rule]}>
      <header>
        <h2>{TITLES[rule]}</h2>
        <code class="hint">{rule}</code>
      </header>
      {shown.map((finding) => (
        <article class="finding" key={edgeKey(finding)}>
          <div>
            <h3>
              <EdgeName caller={finding.caller} callee={finding.callee} />
            </h3>
            <Badge tone={finding.severity}>{finding.severity}</Badge>
          </div>
          <div>
            <p>{finding.message}</p>
            <p class="hint">
              {finding.evidence}{' '}
              {finding.exampleTraceId && <a href={href('traces', finding.exampleTraceId)}>Example trace</a>}
            </p>
            <p>
              <strong>Fix: </strong>
              {finding.fix}
            </p>
          </div>
        </article>
      ))}
      {more}
    </section>
  );
}

export function FindingsView() {
  const findings = usePolled<FindingsAnswer>('findings', 3000).answer?.findings;
  if (!findings) return <Loading />;
  const rules = [...new Set(findings.map(({ rule }) => rule))];
  return (
    <>
      <Heading title="Findings">
        Faults in retry policies that traces show before any outage. The most severe come first.
      </Heading>
      {rules.map((rule) => (
        <RuleCard key={rule} rule={rule} findings={findings.filter((finding) => finding.rule === rule)} />
      ))}
      {findings.length === 0 && (
        <Empty title="No findings">
          <p>A policy can be judged only once it has been seen to retry, and its traces have settled.</p>
        </Empty>
      )}
    </>
  );
}
