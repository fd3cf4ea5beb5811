// The small pieces that every view is made of.
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { count } from './format.js';
import { href } from './routes.js';

export type Tone = 'critical' | 'warning' | 'info' | 'good' | 'quiet';

interface Parent {
  children: ComponentChildren;
}

export function Badge({ tone, children }: Parent & { tone: Tone }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Heading({ title, children }: Partial<Parent> & { title: string }) {
  return (
    <header class="heading">
      <h1>{title}</h1>
      {children && <p>{children}</p>}
    </header>
  );
}

export function Card(
  props: Parent & { title: string; hint?: ComponentChildren; action?: ComponentChildren },
) {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <div>
          <h2>{props.title}</h2>
          {props.hint && <p class="hint">{props.hint}</p>}
        </div>
        {props.action}
      </header>
      {props.children}
    </section>
  );
}

export function Empty({ title, children }: Parent & { title: string }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Loading() {
  return <p class="loading">Loading…</p>;
}

/** `bdi` keeps a name's own direction marks from reordering the text around it. */
export function ServiceLink({ name }: { name: string }) {
  return (
    <a class="service" href={href('services', name)}>
      <bdi>{name}</bdi>
    </a>
  );
}

export function EdgeName({ caller, callee }: { caller: string; callee: string }) {
  return (
    <span class="edge-name">
      <ServiceLink name={caller} /> <span class="arrow">→</span> <ServiceLink name={callee} />
    </span>
  );
}

/** The first page of a long list, and a button for the next. */
export function usePaged<Item>(items: Item[], pageSize: number): [Item[], ComponentChildren] {
  const [limit, setLimit] = useState(pageSize);
  const left = items.length - limit;
  const more = left > 0 && (
    <button type="button" class="more" onClick={() => setLimit(limit + 4 * pageSize)}>
      Show more ({count(left)} left)
    </button>
  );
  return [items.slice(0, limit), more];
}

/** A ref, and the width of its element: 0 until it is known. */
export function useWidth() {
  const ref = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry?.contentRect.width ?? 0)));
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return [ref, width] as const;
}
