import type { ComponentChildren } from 'preact';
import { useContext, useLayoutEffect, useRef } from 'preact/hooks';
import { formatCount } from '../conventions/format.js';
import { Exported } from './exported.js';
import { useRemembered } from './history.js';

/** The first page of a long list, and a button for more. Put the button straight after the list or table. */
export function usePaged<Item>(name: string, items: Item[], pageSize: number): [Item[], ComponentChildren] {
  const [limit, setLimit] = useRemembered(`${name} shown`, pageSize);
  const grown = useRef<{ list: Element; firstNew: number } | null>(null);

  // After "Show more", the focus moves to the first new item, since the button is now far below or gone.
  useLayoutEffect(() => {
    const item = grown.current?.list.children[grown.current.firstNew];
    if (!(item instanceof HTMLElement)) return;
    if (item.tabIndex < 0) item.tabIndex = -1;
    item.focus();
  }, [limit]);

  function showMore({ previousElementSibling: before }: HTMLElement) {
    const list = before instanceof HTMLTableElement ? before.tBodies[0] : before;
    grown.current = list ? { list, firstNew: limit } : null;
    setLimit(limit + 4 * pageSize);
  }

  if (useContext(Exported)) return [items, null];
  const left = items.length - limit;
  const more = left > 0 && (
    <button type="button" class="more" onClick={(event) => showMore(event.currentTarget)}>
      Show more ({formatCount(left)} left)
    </button>
  );
  return [items.slice(0, limit), more];
}

interface Props<Item> {
  /** Tells it from the view's other lists. */
  name: string;
  items: Item[];
  pageSize: number;
  as?: 'div' | 'ul' | 'ol';
  class: string;
  children(item: Item): ComponentChildren;
}

/** A list with its button for more. With no items it draws nothing. */
export function Paged<Item>({ name, items, pageSize, as: List = 'div', children, ...rest }: Props<Item>) {
  const [shown, more] = usePaged(name, items, pageSize);
  if (items.length === 0) return null;
  return (
    <>
      <List {...rest}>{shown.map(children)}</List>
      {more}
    </>
  );
}
