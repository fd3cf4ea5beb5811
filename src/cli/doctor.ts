import type { Command } from 'commander';
import type { DoctorFlags } from './doctor/run.js';
import { examples } from './help.js';

export function addDoctor(program: Command): void {
  program
    .command('doctor')
    .summary('find out why you see nothing, and whether protect is safe to switch on')
    .description(
      "Validate a configuration file and print the policy that it gives each dependency, list the application's network clients and what the agent does for each, check that the collector answers, and ask a running agent what protect would have denied.\n\nIt checks what you name. With nothing named it checks everything, reading the STORMGAUGE_* and OTEL_* variables as the agent does.\n\nIt exits 1 if a check fails, and 2 if a file or address that you named cannot be read.",
    )
    .argument('[file]', "the agent's configuration file")
    .option('--config <file>', 'the same as the argument')
    .option('--app [folder]', "the application's folder, with its package.json and node_modules")
    .option('--agent [address]', "a running agent's metrics port, as a port, host:port or URL")
    .option('--collector [url]', "the collector's address, as in STORMGAUGE_COLLECTOR_URL")
    .option('--json', 'print the result as JSON')
    .addHelpText(
      'after',
      examples(
        'stormgauge doctor',
        'stormgauge doctor stormgauge.yaml',
        'stormgauge doctor --app services/orders',
        'stormgauge doctor --agent 9465',
      ),
    )
    .action(async (file: string | undefined, flags: DoctorFlags) =>
      (await import('./doctor/run.js')).doctor(file, flags),
    );
}
