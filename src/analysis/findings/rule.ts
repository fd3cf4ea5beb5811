import type { Rule } from '../../conventions/rules.js';
import type { Evidence } from '../evidence/evidence.js';
import type { Finding } from '../results.js';

export type Verdict = Omit<Finding, 'rule' | 'caller' | 'callee'>;

/** A policy fault that one edge's evidence can show. */
export interface EdgeRule {
  name: Rule;
  /** Null when the fault is absent, or there is too little evidence to be sure of it. */
  judge(evidence: Evidence, edge: { caller: string; callee: string }): Verdict | null;
}
