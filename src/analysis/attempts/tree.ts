import { Node } from './node.js';
import { NodeIndex } from './node-index.js';

interface TraceIds {
  idOf(trace: number): string;
}

/** One trace while it is being read. There is only one tree, and it is refilled for each trace. */
export class Tree {
  /** Once linked, parents come before their children. */
  nodes: Node[] = [];
  /** Attempts and denied tries, parents first. */
  attempts: Node[] = [];
  /** Client spans under which the server saw several requests. Those are the attempts. */
  carriers: Node[] = [];
  missingParents = 0;
  /** Differs from one reading to the next. */
  reading = 0;
  private readonly pool: Node[] = [];
  private readonly byId = new NodeIndex();
  private ids: TraceIds | null = null;
  private trace = 0;
  private hexId = '';

  /** Made only when asked for, which a healthy trace never is. */
  get traceId(): string {
    this.hexId ||= this.ids?.idOf(this.trace) ?? '';
    return this.hexId;
  }

  begin(spans: number, ids: TraceIds, trace: number): void {
    this.nodes = [];
    this.attempts = [];
    if (this.carriers.length > 0) this.carriers = [];
    this.byId.clear(spans);
    this.ids = ids;
    this.trace = trace;
    this.hexId = '';
    this.reading++;
  }

  /** A node to fill and then `add`. */
  blank(): Node {
    if (this.nodes.length === this.pool.length) this.pool.push(new Node());
    const node = this.pool[this.nodes.length] as Node;
    node.reset();
    return node;
  }

  /** Refuses a node whose id is taken. */
  add(node: Node): boolean {
    if (this.byId.claim(node.idHigh, node.idLow, node)) return false;
    this.nodes.push(node);
    return true;
  }

  link(): void {
    const ordered: Node[] = [];
    for (const node of this.nodes) {
      const parent = node.isRoot ? null : this.byId.get(node.parentHigh, node.parentLow);
      node.parent = parent;
      if (parent) {
        node.nextSibling = parent.firstChild;
        parent.firstChild = node;
      } else ordered.push(node);
    }
    this.countMissingParents(ordered);
    for (let i = 0; i < ordered.length; i++)
      for (let child = (ordered[i] as Node).firstChild; child; child = child.nextSibling) ordered.push(child);
    if (ordered.length < this.nodes.length) this.cutCycles(ordered);
    this.nodes = ordered;
  }

  private countMissingParents(tops: Node[]): void {
    this.missingParents = 0;
    this.byId.clear(tops.length);
    for (const top of tops)
      if (!top.isRoot && !this.byId.claim(top.parentHigh, top.parentLow, top)) this.missingParents++;
  }

  /** A span that no top reaches is in or under a cycle. Its ancestry means nothing, so it stands alone. */
  private cutCycles(ordered: Node[]): void {
    const reached = new Set(ordered);
    for (const node of this.nodes) {
      if (reached.has(node)) continue;
      node.parent = node.firstChild = node.nextSibling = null;
      ordered.push(node);
    }
  }
}
