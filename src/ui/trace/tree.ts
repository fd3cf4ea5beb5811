import type { TraceRow } from '../../collector/api-types.js';

export interface Branch {
  row: TraceRow;
  depth: number;
  /** How many of the branches that follow are below this one. */
  descendants: number;
  /** For a call, the service that answered it, where that is traced. */
  callee?: string;
}

/** Depth first, with siblings by start. A span whose parent is missing is a root. It does not recurse: traces can be deep. */
export function toBranches(rows: TraceRow[]): Branch[] {
  const ids = new Set(rows.map(({ spanId }) => spanId));
  const children = new Map<string | null, TraceRow[]>();
  for (const row of rows.toSorted((a, b) => a.startMs - b.startMs)) {
    const parent = row.parentId !== null && ids.has(row.parentId) ? row.parentId : null;
    children.get(parent)?.push(row) ?? children.set(parent, [row]);
  }
  const take = (parent: string | null, depth: number): Branch[] => {
    const taken = children.get(parent) ?? [];
    children.delete(parent);
    return taken.map((row) => ({ row, depth, descendants: 0 })).reverse();
  };
  const branches: Branch[] = [];
  const ancestors: Branch[] = [];
  const pending = take(null, 0);
  for (let branch = pending.pop(); branch; branch = pending.pop()) {
    ancestors.length = branch.depth;
    for (const ancestor of ancestors) ancestor.descendants++;
    const parent = ancestors.at(-1);
    if (parent?.row.kind === 'client' && branch.row.kind === 'server') parent.callee = branch.row.service;
    ancestors.push(branch);
    branches.push(branch);
    pending.push(...take(branch.row.spanId, branch.depth + 1));
  }
  return branches;
}

export function unfolded(branches: Branch[], isFolded: (branch: Branch) => boolean): Branch[] {
  let next = 0;
  return branches.filter((branch, index) => {
    if (index < next) return false;
    if (isFolded(branch)) next = index + branch.descendants + 1;
    return true;
  });
}
