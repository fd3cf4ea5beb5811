import { formatCount, formatShare } from '../../conventions/format.js';
import { Card, EdgeName } from '../elements.js';
import { stateOf, titleOf } from '../incident/wording.js';
import { href } from '../routes.js';
import { Table } from '../table.js';
import { amplificationNow, edgeKey, failingShare, isAmplified, type MapEdge } from './edges.js';

function NameAndIncident({ edge: { caller, callee, incident } }: { edge: MapEdge }) {
  return (
    <>
      <EdgeName caller={caller} callee={callee} />{' '}
      {incident && (
        <a
          class={`badge ${stateOf(incident).tone}`}
          href={href('incidents', incident.id)}
          title={titleOf(incident)}
        >
          incident
        </a>
      )}
    </>
  );
}

export function EdgeList({ edges }: { edges: MapEdge[] }) {
  return (
    <Card title="Edges" hint="The last few seconds, trouble first.">
      <Table
        title="Caller → callee"
        rows={edges}
        keyOf={edgeKey}
        nameOf={(edge) => <NameAndIncident edge={edge} />}
        columns={{
          Amplification: (edge) => (
            <span
              class={
                isAmplified(edge) ? `figure ${edge.state === 'storm' ? 'critical' : 'warning'}` : undefined
              }
            >
              {amplificationNow(edge)}
            </span>
          ),
          'Attempts/s': ({ recent }) => formatCount(recent.attemptsPerSecond),
          'Extra/s': ({ recent }) => formatCount(recent.extraAttemptsPerSecond),
          Failing: (edge) => (edge.recent.attemptsPerSecond > 0 ? formatShare(failingShare(edge)) : '–'),
          'Most attempts': (edge) => edge.recent.maxAttempts || '–',
        }}
      />
    </Card>
  );
}
