import { describe, expect, it } from 'vitest';
import { Analysis } from '../../src/analysis/analysis.js';
import { analysed, EPOCH_MS, edgesOf, type MadeTrace, traces } from '../support/made-spans.js';

/** One trace, with all its services in this namespace and environment. */
function inScope(scope: object, build: (trace: MadeTrace) => void) {
  return traces(1, build).map((span) => ({ ...span, resource: { ...span.resource, ...scope } }));
}

const retrying = (attempts: number[]) => (t: MadeTrace) => t.storm(['web', 'api', 'db'], attempts);

describe('services of one name', () => {
  it('in different namespaces make no chain together', () => {
    const spans = [
      ...inScope({ namespace: 'shop' }, retrying([4, 1])),
      ...inScope({ namespace: 'billing' }, retrying([1, 4])),
    ];
    expect(analysed(spans).chains()).toMatchObject([
      { path: ['billing/web', 'billing/api', 'billing/db'], worstCase: 4 },
      { path: ['shop/web', 'shop/api', 'shop/db'], worstCase: 4 },
    ]);
  });

  it('keep their plain names until one clashes, and then their counts', () => {
    const analysis = new Analysis();
    const add = (environment: string) => {
      analysis.ingest(
        inScope({ namespace: 'shop', environment }, (t) => t.client(t.root(), 0, 5, { peer: 'db:5432' })),
        EPOCH_MS,
      );
      analysis.finish();
      return edgesOf(analysis);
    };
    expect(add('prod')).toEqual(['web>db:5432 1/1']);
    add('staging');
    expect(add('prod')).toEqual(['web (prod)>db:5432 (prod) 2/2', 'web (staging)>db:5432 (staging) 1/1']);
  });

  it("are told apart by the caller's namespace when only their name is stated", () => {
    const spans = ['billing', 'shop'].flatMap((namespace) =>
      inScope({ namespace }, (t) => {
        t.root({ service: 'api' });
        t.client(t.root(), 0, 5, { peerService: 'api' });
      }),
    );
    expect(edgesOf(analysed(spans))).toEqual(['billing/web>billing/api 1/1', 'shop/web>shop/api 1/1']);
  });
});

it('gives the addresses by which callers reach a dependency, and the routes of each service', () => {
  const analysis = analysed(
    traces(2, (t, i) => t.call(t.root(), 'api', 0, 5, { peer: `10.0.0.${i}:80` })),
    { offline: false },
  );
  expect(analysis.addressesOf('api').map(({ caller, address }) => `${caller} ${address}`)).toEqual([
    'web 10.0.0.0:80',
    'web 10.0.0.1:80',
  ]);
  expect(analysis.routes()).toContainEqual({ service: 'api', route: 'GET /items' });
});
