import type { Command } from 'commander';
import { examples } from './help.js';
import type { ReplayFlags } from './replay/run.js';

export function addReplay(program: Command): void {
  program
    .command('replay')
    .summary('show the alerts that recorded traces would have raised')
    .description(
      "Run recorded spans through the collector's detection, on the recording's clock, and print what would have been sent and when. It reads what analyze reads, and sends and stores nothing.\n\nIt exits 0, or 2 on unreadable input.",
    )
    .argument('[paths...]', 'files or folders; "-" or none reads standard input')
    .option('--config <file>', "the collector's YAML or JSON file, for its thresholds and limits")
    .option('--json', 'print the notifications as JSON')
    .addHelpText(
      'after',
      examples(
        'stormgauge replay last-week/',
        'stormgauge replay traces.jsonl.gz --config collector.yml --json',
      ),
    )
    .action(async (paths: string[], flags: ReplayFlags) =>
      (await import('./replay/run.js')).replay(paths, flags),
    );
}
