// The agent's configuration file. schema/stormgauge.schema.json is generated from this.
import { z } from 'zod';
import { budgetSchema, policySchema } from '../../policy/settings-schema.js';
import { inboundSchema } from '../defences/schema.js';
import { MATCH_PATTERN } from './match.js';
import { MODES } from './settings.js';

const mode = z.enum(MODES);
const MATCH_HINT =
  'expected host, host:port or *.suffix, with an optional path prefix, as in api.internal:8080/pay';
const match = z.string(MATCH_HINT).regex(MATCH_PATTERN, MATCH_HINT);

const dependencySchema = policySchema.extend({
  match: z
    .union([match, z.array(match).min(1)], MATCH_HINT)
    .optional()
    .describe(
      'Its addresses: host, host:port or *.suffix, with an optional path prefix. By default, its name.',
    ),
  mode: mode.optional().describe('The mode for this dependency alone.'),
  cooperate: z
    .boolean()
    .optional()
    .describe('Whether it gets cooperation headers. By default, only if its address is private.'),
});

export const fileSchema = z
  .strictObject({
    $schema: z.string().describe('For editors.'),
    mode: mode.describe('observe changes nothing; protect enforces the policies; off does neither.'),
    defaults: policySchema.describe('The policy of every dependency, unless it has its own.'),
    dependencies: z
      .record(z.string(), dependencySchema)
      .describe('By the name that metrics and errors give them.'),
    overallBudget: budgetSchema.describe('A budget across all dependencies, which a retry must also fit.'),
    ownHosts: z
      .array(match)
      .describe('Hosts with public names that are yours, and so get cooperation headers.'),
    inbound: inboundSchema.describe("This service's defences against its callers."),
  })
  .partial();

export function jsonSchema(): object {
  return { title: 'stormgauge agent', ...z.toJSONSchema(fileSchema, { io: 'input', target: 'draft-7' }) };
}
