import type { OrderPreview, OrderRequest, PreviewAnswer } from '../../collector/control/api-types.js';
import { counted, formatDuration, formatList } from '../../conventions/format.js';
import { usePolled } from '../api/polling.js';
import { Facts, withCode } from '../elements.js';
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
      <Facts
        class="preview"
        facts={{ Touches: reach(preview), Load: preview.effects.load, Users: preview.effects.users }}
      />
      {preview.warnings.map((text) => (
        <p class="notice warning" key={text}>
          {withCode(text)}
        </p>
      ))}
    </>
  );
}
