// The small pieces that every view is made of.
import type { ComponentChildren } from 'preact';
import { splitAtCode } from '../conventions/format.js';
import type { Problem } from './api/request.js';
import { href } from './routes.js';
import { dateAndClock } from './time.js';

export type Tone = 'critical' | 'warning' | 'info' | 'good' | 'quiet';

interface Parent {
  children: ComponentChildren;
}

export function Badge({ tone, children }: Parent & { tone: Tone }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** A sentence from the collector, with what it puts in backticks set as code. */
export function withCode(text: string): ComponentChildren {
  return splitAtCode(text).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

/** Sentences from the collector, as the items of a list. */
export const listItems = (texts: string[]) => texts.map((text) => <li key={text}>{withCode(text)}</li>);

/** Names, each above its value. */
export function Facts({ facts, ...rest }: { class: string; facts: Record<string, string> }) {
  return (
    <dl {...rest}>
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Heading({ title, children }: Partial<Parent> & { title: string }) {
  return (
    <header class="heading">
      <h1>{title}</h1>
      {children && <p>{children}</p>}
    </header>
  );
}

interface CardProps extends Parent {
  title: string;
  hint?: ComponentChildren;
  action?: ComponentChildren;
  /** Said in place of the content, if there is none. */
  ifEmpty?: string;
}

export function Card(props: CardProps) {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <div>
          <h2>{props.title}</h2>
          {props.hint && <p class="hint">{props.hint}</p>}
        </div>
        {props.action}
      </header>
      {props.children || <p class="nothing">{withCode(props.ifEmpty ?? '')}</p>}
    </section>
  );
}

/** With `isView` it is all that the view holds, and so has the page's main heading. */
export function Empty({ title, isView, children }: Parent & { title: string; isView?: boolean }) {
  return (
    <div class="empty">
      {isView ? <h1>{title}</h1> : <h2>{title}</h2>}
      {children}
    </div>
  );
}

/** Stands in for a view that has no answer yet. `Notices`, above it, explains any problem. */
export function Awaiting({ problem }: { problem?: Problem }) {
  if (!problem) return <p class="loading">Loading…</p>;
  return (
    <Empty title="This view could not be loaded" isView>
      <p>It appears as soon as the collector answers for it.</p>
    </Empty>
  );
}

/** Dates a finding or chain that comes from the collector's history, and not from present traffic. */
export function LastSeen({ atMs }: { atMs?: number }) {
  return atMs === undefined ? null : <p class="hint">Last seen {dateAndClock(atMs)}</p>;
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
