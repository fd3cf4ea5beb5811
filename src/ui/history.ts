// What the reader did in each entry of the browser's history, so that Back finds a view as it was left.
import { useLayoutEffect, useState } from 'preact/hooks';
import { type PageRoute, routeOf } from './routes.js';

interface HistoryEntry {
  key: number;
  route: PageRoute;
  scrollY: number;
  state: Map<string, unknown>;
}

const entries = new Map<number, HistoryEntry>();

function currentEntry(): HistoryEntry {
  const known = entries.get(history.state?.key);
  if (known) return known;
  // A counter would start again at a reload, and collide with the keys of older entries.
  const entry = { key: Math.random(), route: routeOf(location.hash), scrollY: 0, state: new Map() };
  history.replaceState({ key: entry.key }, '');
  entries.set(entry.key, entry);
  return entry;
}

/**
 * The current history entry. A component that calls `useRemembered` must have this entry's `key`, so that it is
 * remounted.
 */
export function useHistoryEntry(): HistoryEntry {
  const [entry, setEntry] = useState(currentEntry);
  useLayoutEffect(() => {
    history.scrollRestoration = 'manual';
    // Scrolling waits one frame. Charts and the map are drawn only once their width is known, and until then the page
    // is too short.
    const frame = requestAnimationFrame(() => scrollTo(0, entry.scrollY));
    const follow = () => {
      entry.scrollY = scrollY;
      setEntry(currentEntry());
    };
    addEventListener('hashchange', follow);
    return () => {
      cancelAnimationFrame(frame);
      removeEventListener('hashchange', follow);
    };
  }, [entry]);
  return entry;
}

/** As `useState`, but Back and Forward restore the value. `name` must be unique within the view. */
export function useRemembered<Value>(name: string, initial: Value): [Value, (value: Value) => void] {
  const [{ state }] = useState(currentEntry);
  const [value, setValue] = useState((state.get(name) as Value | undefined) ?? initial);
  const remember = (next: Value) => {
    state.set(name, next);
    setValue(next);
  };
  return [value, remember];
}
