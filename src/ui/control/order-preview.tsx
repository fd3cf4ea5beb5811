import type { OrderPreview, OrderRequest, PreviewAnswer } from '../../collector/control/api-types.js';
import { counted, formatDuration, formatList } from '../../conventions/format.js';
import { usePolled } from '../api/polling.js';
import { Prose } from '../elements.js';
import { queryOf } from '../routes.js';

function reach({ hops, instances, forMs }: OrderPreview): string {
  const reached = hops
    .filter((hop) => hop.instances > 0)
    .map(({ caller, callee }) => `${caller} → ${callee}`);
  const where = reached.length > 0 ? `, on ${formatList(reached)}` : '';
  return `${counted(instances, 'instance')}${where}. It lapses after ${formatDuration(forMs)}.`;
}

/** What an order would touch and do, kept up to date. */
export function Preview({ order }: { order: OrderRequest }) {
  const { answer, problem } = usePolled<PreviewAnswer>(`orders/preview${queryOf({ ...order })}`, 2000);
  if (!answer) return <p class="hint">{problem ? 'No preview could be had.' : 'Working out the effect…'}</p>;
  const { preview } = answer;
  return (
    <>
      <dl class="preview">
        <div>
          <dt>Touches</dt>
          <dd>{reach(preview)}</dd>
        </div>
        <div>
          <dt>Load</dt>
          <dd>{preview.effects.load}</dd>
        </div>
        <div>
          <dt>Users</dt>
          <dd>{preview.effects.users}</dd>
        </div>
      </dl>
      {preview.warnings.map((text) => (
        <p class="notice warning" key={text}>
          <Prose text={text} />
        </p>
      ))}
    </>
  );
}
