import type { Command } from 'commander';
import { parseSeed } from './flags.js';
import { examples } from './help.js';
import type { SimulateFlags } from './simulate/run.js';

export function addSimulate(program: Command): void {
  program
    .command('simulate')
    .summary('ask what an outage would do, with no running system')
    .description(
      "Run a model of your services on a virtual clock, with the real policy engine, and compare today's behaviour with a proposed configuration. With no arguments, it lists the examples.\n\nIt exits 2 on a mistake in a file.",
    )
    .argument('[topology]', 'a topology file in YAML or JSON, or the name of an example')
    .option('--config <file>', "the agent's configuration to compare with today")
    .option('--from <traces...>', 'print a draft topology made from trace files or folders')
    .option('--json', 'print the result as JSON')
    .option('--html <file>', 'also write a self-contained report with charts')
    .option('--seed <number>', 'one seed gives one result', parseSeed, 1)
    .addHelpText(
      'after',
      examples(
        'stormgauge simulate metastable --html report.html',
        'stormgauge simulate --from traces.json > topology.yaml',
        'stormgauge simulate topology.yaml --config stormgauge.yaml',
      ),
    )
    .action(async (file: string | undefined, flags: SimulateFlags) =>
      (await import('./simulate/run.js')).simulate(file, flags),
    );
}
