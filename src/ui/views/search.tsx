import { counted } from '../../conventions/format.js';
import { Awaiting, Heading } from '../elements.js';
import { Paged } from '../paging.js';
import { ResultText, useSearch } from '../search/use-search.js';
import { useOverview } from '../status.js';

export function SearchView({ id: query }: { id: string }) {
  const results = useSearch(query, useOverview().incidents);
  if (!results) return <Awaiting />;
  return (
    <>
      <Heading title={`${counted(results.length, 'result')} for “${query}”`}>
        Of the services, dependencies and routes that this collector has seen, and the incidents that it
        keeps.
      </Heading>
      {results.length > 0 && (
        <div class="card">
          <Paged name="results" items={results} pageSize={25} as="ul" class="results">
            {(result) => (
              <li key={`${result.link} ${result.title}`}>
                <a href={result.link}>
                  <ResultText result={result} />
                </a>
              </li>
            )}
          </Paged>
        </div>
      )}
    </>
  );
}
