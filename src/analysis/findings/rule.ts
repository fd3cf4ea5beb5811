import { formatList } from '../../conventions/format.js';
import type { AddedEvidence, Evidence } from '../evidence/evidence.js';
import type { EdgeKind, Finding } from '../results.js';

/** A policy fault that one edge's evidence can show. */
export interface EdgeRule {
  name: string;
  /** Its heading on the page. */
  title: string;
  edges: readonly EdgeKind[];
  /** What the retrier must change, so that the fix can name its setting. Absent if the fault is not the retrier's. */
  settingToChange?: 'attempts' | 'backoff' | 'conditions';
  /** Whether a trace with this in it would show the fault to a reader. */
  isExample(added: AddedEvidence): boolean;
  /** Null when the fault is absent, or there is too little evidence to be sure of it. */
  judge(
    evidence: Evidence,
    edge: { caller: string; callee: string; kind: EdgeKind; queueSystem: string },
  ): Pick<Finding, 'severity' | 'size' | 'message' | 'evidence' | 'fix'> | null;
}

/** `a, b and c`, for items that repeat and come in no order. */
export function listDistinct(items: readonly (string | number)[]): string {
  return formatList([...new Set(items.map(String))].sort());
}
