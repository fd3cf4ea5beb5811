import { useMemo } from 'preact/hooks';
import type {
  BriefIncident,
  EdgesAnswer,
  ProtectionAnswer,
  RoutesAnswer,
  ServicesAnswer,
} from '../../collector/api-types.js';
import { usePolled } from '../api/polling.js';
import { type SearchResult, search } from './results.js';

const POLL_MS = 10_000;

/** Undefined until each poll has answered or failed. With the collector down, only the incidents are searched. */
export function useSearch(query: string, incidents: BriefIncident[]): SearchResult[] | undefined {
  const edges = usePolled<EdgesAnswer>('edges', POLL_MS);
  const routes = usePolled<RoutesAnswer>('routes', POLL_MS);
  const services = usePolled<ServicesAnswer>('services', POLL_MS);
  const protection = usePolled<ProtectionAnswer>('protection?period=day', POLL_MS);
  const results = useMemo(
    () =>
      search(query, {
        edges: edges.answer?.edges ?? [],
        senders: services.answer?.services.map(({ service }) => service) ?? [],
        routes: routes.answer?.routes ?? [],
        incidents,
        evidence: protection.answer?.rows ?? [],
      }),
    [query, edges.answer, routes.answer, services.answer, protection.answer, incidents],
  );
  return [edges, routes, services, protection].every(({ answer, problem }) => answer || problem)
    ? results
    : undefined;
}

export function ResultText({ result: { kind, title, detail } }: { result: SearchResult }) {
  return (
    <>
      <bdi class="title">{title}</bdi>{' '}
      <span class="hint">
        {kind}
        {detail && ' · '}
        <bdi>{detail}</bdi>
      </span>
    </>
  );
}
