import type { TraceRow } from '../../collector/api-types.js';

export interface Branch {
  row: TraceRow;
  depth: number;
  /** How many of the branches that follow are below this one. */
  descendants: number;
  /** Whether it, or a span below it, failed or was retried, held or denied. */
  isEventful: boolean;
}

/** Consecutive spans, none of which failed or was retried, held or denied. */
export interface UneventfulRun {
  first: Branch;
  spans: number;
}

const SHORTEST_RUN = 4;

export const isRetry = (row: TraceRow) => !row.denied && (row.attempt ?? row.delivery ?? 1) > 1;

const isEvent = (row: TraceRow) =>
  row.failed || row.denied || isRetry(row) || row.heldMs > 0 || row.unseenRetries > 0;

/**
 * Depth first, with siblings by start. A span whose parent is missing is a root. It does not recurse: traces
 * can be deep.
 */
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
    return taken.map((row) => ({ row, depth, descendants: 0, isEventful: isEvent(row) })).reverse();
  };
  const branches: Branch[] = [];
  const ancestors: Branch[] = [];
  const pending = take(null, 0);
  for (let branch = pending.pop(); branch; branch = pending.pop()) {
    ancestors.length = branch.depth;
    for (const ancestor of ancestors) {
      ancestor.descendants++;
      ancestor.isEventful ||= branch.isEventful;
    }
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

/**
 * Puts a count in place of each long run of uneventful spans, unless the trace has nothing else. `opened`
 * names runs by their first span.
 */
export function withUneventfulRuns(branches: Branch[], opened: string[]): (Branch | UneventfulRun)[] {
  if (!branches.some(({ isEventful }) => isEventful)) return branches;
  const groups: [Branch, ...Branch[]][] = [];
  for (const branch of branches) {
    const group = groups.at(-1);
    if (group && !group[0].isEventful && !branch.isEventful) group.push(branch);
    else groups.push([branch]);
  }
  return groups.flatMap<Branch | UneventfulRun>((group) =>
    group.length < SHORTEST_RUN || opened.includes(group[0].row.spanId)
      ? group
      : { first: group[0], spans: group.length },
  );
}
