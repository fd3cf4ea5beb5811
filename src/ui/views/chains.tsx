import type { ChainsAnswer } from '../../collector/api-types.js';
import { usePolled } from '../api.js';
import { ChainPath } from '../chain-path.js';
import { EdgeName, Empty, Heading, Loading, usePaged } from '../elements.js';
import { plural, times } from '../format.js';

export function ChainsView() {
  const chains = usePolled<ChainsAnswer>('chains', 3000).answer?.chains;
  const risky = chains?.filter(({ worstCase }) => worstCase > 1) ?? [];
  const [shown, more] = usePaged(risky, 10);
  if (!chains) return <Loading />;
  return (
    <>
      <Heading title="Worst case">
        The load that an outage at the end of each chain would bring, from the most attempts seen on each hop.
      </Heading>
      {shown.map(({ path, hops, worstCase, bestCut }) => (
        <section class="card worst" key={JSON.stringify(path)} aria-label={path.join(' to ')}>
          <header>
            <h2>
              <span class={`answer figure ${worstCase >= 10 ? 'critical' : 'warning'}`}>
                {times(worstCase)}
              </span>{' '}
              if <bdi>{path.at(-1)}</bdi> fails
            </h2>
            {bestCut && (
              <p class="hint">
                {times(bestCut.worstCase)} without retries on{' '}
                <EdgeName caller={bestCut.caller} callee={bestCut.callee} />
              </p>
            )}
          </header>
          <ChainPath hops={hops} cut={bestCut} />
        </section>
      ))}
      {more}
      {risky.length === 0 ? (
        <Empty title="No chain has been seen to retry">
          <p>Traces show a retry policy only when a call fails, so a healthy chain may still hide one.</p>
        </Empty>
      ) : (
        risky.length < chains.length && (
          <p class="hint">No retry was seen on {plural(chains.length - risky.length, 'other chain')}.</p>
        )
      )}
    </>
  );
}
