import type { BriefIncident } from '../../collector/api-types.js';
import { counted } from '../../conventions/format.js';
import { Awaiting, Heading } from '../elements.js';
import { usePaged } from '../paging.js';
import { ResultText, useSearch } from '../search/use-search.js';

export function SearchView({ query, incidents }: { query: string; incidents: BriefIncident[] }) {
  const results = useSearch(query, incidents);
  const [shown, more] = usePaged('results', results ?? [], 25);
  if (!results) return <Awaiting />;
  return (
    <>
      <Heading title={`${counted(results.length, 'result')} for “${query}”`}>
        Of the services, dependencies and routes that this collector has seen, and the incidents that it
        keeps.
      </Heading>
      {results.length > 0 && (
        <div class="card">
          <ul class="results">
            {shown.map((result) => (
              <li key={`${result.link} ${result.title}`}>
                <a href={result.link}>
                  <ResultText result={result} />
                </a>
              </li>
            ))}
          </ul>
          {more}
        </div>
      )}
    </>
  );
}
