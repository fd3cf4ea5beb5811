import { stringify } from 'yaml';
import { agentRules } from './agent.js';
import { collectorRules } from './collector.js';
import type { Rule } from './rule.js';

/** One group a file, so that each alert reads the recordings of the same evaluation. */
function file(name: string, rules: Rule[]): string {
  const groups = stringify({ groups: [{ name, rules }] }, { lineWidth: 0 });
  return `# Generated from alerts/src by \`npm run generate\`. Runbooks: docs/runbooks.md.\n${groups}`;
}

export const RULE_FILES = {
  'agent.rules.yml': file('stormgauge-agent', agentRules),
  'collector.rules.yml': file('stormgauge-collector', collectorRules),
};
