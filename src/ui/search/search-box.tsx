// The combobox pattern of the ARIA Authoring Practices: the focus stays in the field, and arrows move through the list.
import type { RefObject } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { BriefIncident } from '../../collector/api-types.js';
import { counted } from '../../conventions/format.js';
import { useRemembered } from '../history.js';
import { href } from '../routes.js';
import { ResultText, useSearch } from './use-search.js';

const SUGGESTIONS = 7;
const LIST_ID = 'suggestions';

interface SuggestionsProps {
  query: string;
  incidents: BriefIncident[];
  field: RefObject<HTMLInputElement | null>;
}

function Suggestions({ query, incidents, field }: SuggestionsProps) {
  const results = useSearch(query, incidents);
  const options = (results ?? []).slice(0, SUGGESTIONS).map((result) => ({
    key: `${result.link} ${result.title}`,
    link: result.link,
    content: <ResultText result={result} />,
  }));
  if (options.length === 0 || options.length < (results?.length ?? 0)) {
    const text = results?.length ? `See all ${counted(results.length, 'result')}` : 'Nothing matches';
    options.push({
      key: 'all',
      link: href('search', query),
      content: <span>{results ? text : 'Searching…'}</span>,
    });
  }
  // The choice is kept by key, not by index: an incident that opens meanwhile must not take its place.
  const [chosen, choose] = useState('');
  useLayoutEffect(() => choose(''), [query]);
  const active = Math.max(
    0,
    options.findIndex(({ key }) => key === chosen),
  );

  useLayoutEffect(() => {
    const input = field.current;
    const onKey = (event: KeyboardEvent) => {
      if (event.isComposing) return;
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step) choose(options.at((active + step) % options.length)?.key ?? '');
      else if (event.key === 'Enter') go(options[active]?.link);
      else return;
      event.preventDefault();
    };
    input?.setAttribute('aria-activedescendant', `${LIST_ID}-${active}`);
    input?.addEventListener('keydown', onKey);
    return () => {
      input?.removeAttribute('aria-activedescendant');
      input?.removeEventListener('keydown', onKey);
    };
  });

  function go(link: string | undefined) {
    field.current?.blur();
    if (link) location.hash = link;
  }

  return (
    // A press must not take the focus, which would close the list before the click.
    <div id={LIST_ID} role="listbox" aria-label="Results" onMouseDown={(event) => event.preventDefault()}>
      {options.map(({ key, link, content }, index) => (
        <a
          key={key}
          id={`${LIST_ID}-${index}`}
          role="option"
          aria-selected={index === active}
          tabIndex={-1}
          href={link}
          onClick={() => field.current?.blur()}
        >
          {content}
        </a>
      ))}
    </div>
  );
}

export function SearchBox({ incidents }: { incidents: BriefIncident[] }) {
  const [query, setQuery] = useRemembered('search', '');
  const [isActive, setActive] = useState(false);
  const field = useRef<HTMLInputElement>(null);
  const isOpen = isActive && query.trim() !== '';

  // The box is made anew for each view, and `useEffect` would miss a key that is pressed before the next paint.
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      const isTyping =
        event.target instanceof Element && event.target.closest('input, textarea, select, dialog');
      if (event.key !== '/' || event.ctrlKey || event.metaKey || isTyping) return;
      event.preventDefault();
      field.current?.focus();
      field.current?.select();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);

  return (
    <search>
      <input
        ref={field}
        enterkeyhint="search"
        role="combobox"
        aria-label="Search services, dependencies, routes and incidents"
        aria-autocomplete="list"
        aria-controls={isOpen ? LIST_ID : undefined}
        aria-expanded={isOpen}
        aria-keyshortcuts="/"
        placeholder="Search  /"
        autocomplete="off"
        spellcheck={false}
        value={query}
        onInput={(event) => setQuery(event.currentTarget.value)}
        onKeyDown={(event) => event.key === 'Escape' && setQuery('')}
        onFocus={() => setActive(true)}
        onBlur={() => setActive(false)}
      />
      {isOpen && <Suggestions query={query} incidents={incidents} field={field} />}
    </search>
  );
}
