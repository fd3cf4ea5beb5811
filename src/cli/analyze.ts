import { type Command, Option } from 'commander';
import { RULES } from '../analysis/findings/rules.js';
import { SEVERITIES } from '../conventions/severities.js';
import type { AnalyzeFlags } from './analyze/run.js';
import { oneOf } from './flags.js';
import { examples } from './help.js';

const condition = oneOf(
  [...SEVERITIES, ...RULES],
  `Give a severity (${SEVERITIES.join(', ')}) or a rule (${RULES.join(', ')}).`,
);

export function addAnalyze(program: Command): void {
  program
    .command('analyze')
    .summary('find retries and risky retry policies in trace files')
    .description(
      'Find the retries in exported traces, what an outage would multiply, and what to change. It reads OTLP (JSON, JSON Lines, protobuf), Jaeger, Zipkin v2 and Tempo, plain or gzipped.\n\nIt exits 1 if --fail-on is met, and 2 on unreadable input.',
    )
    .argument('[paths...]', 'files or folders; "-" or none reads standard input')
    .option('--json', 'print the result as JSON')
    .addOption(new Option('--markdown', 'print a report for a pull request').conflicts('json'))
    .option('--explain', 'list every retry with its evidence')
    .option('--all', 'show every chain, not only the worst ten')
    .option(
      '--fail-on <what>',
      `exit 1 on a finding of this severity or above (${SEVERITIES.join(', ')}), or of this rule; takes a comma-separated list`,
      (list, earlier: AnalyzeFlags['failOn'] = []) => [...earlier, ...list.split(',').map(condition)],
    )
    .option('--config <file>', 'YAML or JSON file whose "accepted" list names findings to let pass')
    .addHelpText(
      'after',
      examples(
        'stormgauge analyze traces.jsonl.gz',
        'stormgauge analyze exports/ --fail-on critical --markdown > report.md',
        'cat trace.json | stormgauge analyze - --explain',
      ),
    )
    .action(async (paths: string[], flags: AnalyzeFlags) =>
      (await import('./analyze/run.js')).analyze(paths, flags),
    );
}
