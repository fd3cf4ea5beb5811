import type { Command } from 'commander';
import type { DrillFlags } from './drill/run.js';
import { parseSeed } from './flags.js';
import { examples } from './help.js';

export function addDrill(program: Command): void {
  program
    .command('drill')
    .summary('rehearse an outage against your own running services')
    .description(
      'Put a fault proxy in front of one dependency, send steady user traffic, break the dependency on a schedule and report how your services behaved.\n\nIt exits 1 if an expectation is missed, and 2 if the drill could not run.',
    )
    .argument('<file>', 'the drill, in YAML or JSON')
    .option('--json', 'print the result as JSON')
    .option('--html <file>', 'also write a self-contained report with charts')
    .option('--seed <number>', 'choose which requests a partial fault hits', parseSeed, 1)
    .option('--allow-remote', 'allow addresses other than loopback')
    .option('--keep', 'go on forwarding afterwards, with no faults, until Ctrl-C')
    .addHelpText(
      'after',
      examples(
        'stormgauge drill outage.yaml --html report.html',
        '',
        '# outage.yaml. Point the calling service at proxy.listen.',
        'users: { url: "http://127.0.0.1:3000/orders/{n}", perSecond: 10 }',
        'proxy: { listen: "127.0.0.1:18080", upstream: "http://127.0.0.1:8080" }',
        'faults:',
        '  - { kind: status, status: 503, for: 10s }',
        'expect: { amplification: 2, recovery: 5s }',
      ),
    )
    .action(async (file: string, flags: DrillFlags) => (await import('./drill/run.js')).drill(file, flags));
}
