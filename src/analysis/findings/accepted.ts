/** The `accepted` list of the configuration: findings that a team knows about and has chosen to live with. */
import { z } from 'zod';
import { RULES } from './rules.js';

const REASON_HINT = 'expected a reason, so that the next reader knows why this is accepted';

export const acceptedFindings = z
  .array(
    z.strictObject({
      rule: z.enum(RULES),
      caller: z.string().min(1).optional(),
      callee: z.string().min(1).optional(),
      reason: z.string(REASON_HINT).trim().min(1, REASON_HINT),
    }),
  )
  .default([]);

export type Acceptance = z.output<typeof acceptedFindings>[number];

/** A side that is left out matches any service. */
export function accepts(
  acceptance: Acceptance,
  finding: { rule: string; caller: string; callee: string },
): boolean {
  const { rule, caller = finding.caller, callee = finding.callee } = acceptance;
  return rule === finding.rule && caller === finding.caller && callee === finding.callee;
}
