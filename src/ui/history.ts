// What the reader did in each entry of the browser's history, so that Back finds a view as it was left.
import { useLayoutEffect, useState } from 'preact/hooks';
import { type PageRoute, routeOf } from './routes.js';

export interface HistoryEntry {
  key: number;
  route: PageRoute;
  scrollY: number;
  state: Map<string, unknown>;
}

const visits = new Map<number, HistoryEntry>();

function currentVisit(): HistoryEntry {
  const known = visits.get(history.state?.key);
  if (known) return known;
  // A counter would start again at a reload, and collide with the keys of older entries.
  const visit = { key: Math.random(), route: routeOf(location.hash), scrollY: 0, state: new Map() };
  history.replaceState({ key: visit.key }, '');
  visits.set(visit.key, visit);
  return visit;
}

/** The entry on show. Whatever uses `useRemembered` must be keyed by it. */
export function useVisit(): HistoryEntry {
  const [visit, setVisit] = useState(currentVisit);
  useLayoutEffect(() => {
    history.scrollRestoration = 'manual';
    // By the next frame, the parts that measure their width have taken their height.
    const frame = requestAnimationFrame(() => scrollTo(0, visit.scrollY));
    const follow = () => {
      visit.scrollY = scrollY;
      setVisit(currentVisit());
    };
    addEventListener('hashchange', follow);
    return () => {
      cancelAnimationFrame(frame);
      removeEventListener('hashchange', follow);
    };
  }, [visit]);
  return visit;
}

/** State that comes back with its entry. `name` tells it from the view's other state. */
export function useRemembered<Value>(name: string, initial: Value): [Value, (value: Value) => void] {
  const [{ state }] = useState(currentVisit);
  const [value, setValue] = useState((state.get(name) as Value | undefined) ?? initial);
  const remember = (next: Value) => {
    state.set(name, next);
    setValue(next);
  };
  return [value, remember];
}
