import type { EdgesAnswer, FindingsAnswer, LiveEdge } from '../../collector/api-types.js';
import { usePolled } from '../api.js';
import { EdgeTable } from '../edge-table.js';
import { Badge, Card, Heading, Loading } from '../elements.js';
import { count, percent } from '../format.js';
import { edgeKey } from '../map/edges.js';

const share = (part: number, whole: number) => (whole > 0 ? percent(part / whole) : '–');

export function ProtectionView() {
  const edges = usePolled<EdgesAnswer>('edges').answer?.edges;
  const findings = usePolled<FindingsAnswer>('findings', 3000).answer?.findings ?? [];
  if (!edges) return <Loading />;

  const having = (total: 'wouldDeny' | 'denied' | 'refused'): LiveEdge[] =>
    edges
      .filter((edge) => edge[total] > 0 || edge.recent[`${total}PerSecond`] > 0)
      .sort((a, b) => b[total] - a[total]);
  const [wouldDeny, denied, refused] = [having('wouldDeny'), having('denied'), having('refused')];
  const ignoring = new Set(findings.filter(({ rule }) => rule === 'retry-after-ignored').map(edgeKey));

  return (
    <>
      <Heading title="Protection">
        The load that agents keep off the network, or would. Totals count settled traces, so they trail the
        rates.
      </Heading>
      <Card
        title="What protect would have denied"
        hint="Attempts that agents in observe mode let through. If a healthy edge is here, loosen its policy before you switch."
      >
        {wouldDeny.length === 0 ? (
          <p class="nothing">
            Nothing. Either no agent runs in observe mode, or protect would have changed nothing.
          </p>
        ) : (
          <EdgeTable
            edges={wouldDeny}
            columns={{
              'Would deny': (edge) => count(edge.wouldDeny),
              'Of attempts': (edge) => share(edge.wouldDeny, edge.attempts),
              'Per second now': ({ recent }) => count(recent.wouldDenyPerSecond),
            }}
          />
        )}
      </Card>
      <Card title="What protect denied" hint="Tries that never reached the network.">
        {denied.length === 0 ? (
          <p class="nothing">
            Nothing. Agents deny only with <code>STORMGAUGE_MODE=protect</code>.
          </p>
        ) : (
          <EdgeTable
            edges={denied}
            columns={{
              Denied: (edge) => count(edge.denied),
              'Of tries': (edge) => share(edge.denied, edge.denied + edge.attempts),
              'Per second now': ({ recent }) => count(recent.deniedPerSecond),
            }}
          />
        )}
      </Card>
      <Card
        title="Servers defending themselves"
        hint="Attempts that the callee turned away so as to keep serving the rest."
      >
        {refused.length === 0 ? (
          <p class="nothing">No server has refused a request.</p>
        ) : (
          <EdgeTable
            edges={refused}
            columns={{
              'The caller': (edge) =>
                ignoring.has(edgeKey(edge)) ? (
                  <Badge tone="warning">ignores Retry-After</Badge>
                ) : edge.maxAttempts > 1 ? (
                  'retries'
                ) : (
                  '–'
                ),
              Refused: (edge) => count(edge.refused),
              'Of attempts': (edge) => share(edge.refused, edge.attempts),
              'Per second now': ({ recent }) => count(recent.refusedPerSecond),
            }}
          />
        )}
      </Card>
    </>
  );
}
