import type { ChainsAnswer, ShownChain } from '../../collector/api-types.js';
import { counted, formatCount, formatTimes } from '../../conventions/format.js';
import { usePolled } from '../api/polling.js';
import { ChainPath } from '../chain-path.js';
import { Awaiting, EdgeName, Empty, Heading, LastSeen } from '../elements.js';
import { Filters, matches, TextField, useFilter } from '../filters.js';
import { Paged } from '../paging.js';

/** From this multiple up, a worst case is drawn in red. */
const GRAVE = 10;

function WorstCase({ chain: { path, hops, worstCase, bestCut, lastSeenAtMs } }: { chain: ShownChain }) {
  return (
    <article class="card worst">
      <header>
        <h2>
          <span class={`answer figure ${worstCase >= GRAVE ? 'critical' : 'warning'}`}>
            {formatTimes(worstCase)}
          </span>{' '}
          if <bdi>{path.at(-1)}</bdi> fails
        </h2>
        {bestCut && (
          <p class="hint">
            {formatTimes(bestCut.worstCase)} without retries on <EdgeName {...bestCut} />
          </p>
        )}
        <LastSeen atMs={lastSeenAtMs} />{' '}
      </header>
      {hops.some((hop) => hop.protected) && (
        <p class="hint">
          The figure is for retries left alone. On a protected hop the agent cuts them in an outage.
        </p>
      )}
      <ChainPath hops={hops} cut={bestCut} />
    </article>
  );
}

export function ChainsView() {
  const { answer, problem } = usePolled<ChainsAnswer>('chains', 3000);
  const [service, setService] = useFilter('service');
  if (!answer) return <Awaiting problem={problem} />;
  const risky = answer.chains.filter(({ worstCase }) => worstCase > 1);
  const chosen = risky.filter(({ path }) => matches(service, ...path));
  return (
    <>
      <Heading title="Worst case">
        The load that an outage at the end of each chain would bring, from the most attempts seen on each hop.
        Traces show a retry policy only when a call fails, so a healthy chain may still hide one.
      </Heading>
      {risky.length === 0 ? (
        <Empty title="No chain has been seen to retry">
          <p>A chain appears here once one of its calls has failed and been tried again.</p>
        </Empty>
      ) : (
        <Filters shown={`${formatCount(chosen.length)} of ${counted(risky.length, 'chain')} with retries`}>
          <TextField label="Service" value={service} onChange={setService} />
        </Filters>
      )}
      <Paged name="chains" items={chosen} pageSize={10} class="stack">
        {(chain) => <WorstCase key={JSON.stringify(chain.path)} chain={chain} />}
      </Paged>
    </>
  );
}
