import { AcrossTraces } from './attempts/across-traces.js';
import { nameEnds } from './attempts/ends.js';
import { teach } from './attempts/lessons.js';
import { findRetries, markExtra } from './attempts/retries.js';
import { assignRoles } from './attempts/roles.js';
import { Tree } from './attempts/tree.js';
import type { HeldTraces } from './held/held-traces.js';
import type { Names } from './names/names.js';

/** Turns a held trace's spans into attempts. */
export class TraceReading {
  private readonly tree = new Tree();
  private acrossTraces: AcrossTraces | null = null;

  constructor(
    private readonly held: HeldTraces,
    private readonly names: Names,
  ) {}

  /** With `complete`, no more spans are expected. The tree lasts until the next reading. */
  read(trace: number, complete: boolean, nowMs: number): Tree {
    const { tree } = this;
    this.held.load(trace, tree);
    assignRoles(tree);
    nameEnds(tree, this.names, nowMs);
    findRetries(tree, complete);
    if (teach(tree)) this.held.saveProgress(tree);
    this.acrossTraces?.apply(tree);
    markExtra(tree);
    return tree;
  }

  /** The number of a trace's spans, once re-sent ones are removed. */
  distinctSpans(trace: number): number {
    this.held.load(trace, this.tree);
    return this.tree.nodes.length;
  }

  /** Reads all the traces first, since one can name the callee of another or hold its retry, and then runs `work`. */
  together(forEachTrace: (visit: (trace: number) => void) => void, nowMs: number, work: () => void): void {
    const across = new AcrossTraces();
    forEachTrace((trace) => across.survey(this.read(trace, true, nowMs)));
    if (across.promising) {
      forEachTrace((trace) => across.collect(this.read(trace, true, nowMs)));
      across.match();
      this.acrossTraces = across;
    }
    work();
    this.acrossTraces = null;
  }
}
