/** `stormgauge analyze`: the collector's analysis, run on files. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { RULES, SEVERITIES } from '../conventions/rules.js';
import type { AnalyzeFlags } from './analyze/run.js';

const HELP = `
Reads OTLP (JSON, JSON Lines, protobuf), Jaeger, Zipkin v2 and Tempo, plain or
gzipped. Exits 0, or 1 when --fail-on is met, or 2 on unreadable input.

Examples:
  stormgauge analyze traces.jsonl.gz
  stormgauge analyze exports/ --fail-on critical --markdown > report.md
  cat trace.json | stormgauge analyze - --explain`;

export function addAnalyze(program: Command): void {
  program
    .command('analyze')
    .summary('find retries and risky retry policies in trace files')
    .description('Find the retries in exported traces, what an outage would multiply, and what to change.')
    .argument('[paths...]', 'files or folders; "-" or none reads standard input')
    .option('--json', 'print one JSON object')
    .addOption(new Option('--markdown', 'print a report for a pull request').conflicts('json'))
    .option('--explain', 'list every retry with its evidence')
    .option('--all', 'show every chain, not only the worst ten')
    .option(
      '--fail-on <what>',
      `exit 1 on a finding of this severity or above (${SEVERITIES.join(', ')}), or of this rule; takes a comma-separated list`,
      failConditions,
    )
    .option('--config <file>', 'YAML or JSON file whose "accepted" list names findings to let pass')
    .addHelpText('after', HELP)
    .action((paths: string[], flags: AnalyzeFlags) =>
      (require('./analyze/run.js') as typeof import('./analyze/run.js')).analyze(paths, flags),
    );
}

function failConditions(list: string, earlier: AnalyzeFlags['failOn'] = []): AnalyzeFlags['failOn'] {
  const conditions = list.split(',').map((word) => {
    const condition = [...SEVERITIES, ...RULES].find((name) => name === word.trim().toLowerCase());
    if (condition) return condition;
    throw new InvalidArgumentError(
      `Give a severity (${SEVERITIES.join(', ')}) or a rule (${RULES.join(', ')}).`,
    );
  });
  return [...earlier, ...conditions];
}
