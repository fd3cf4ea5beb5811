import type { Command } from 'commander';
import { examples } from './help.js';

export function addDemo(program: Command): void {
  program
    .command('demo')
    .summary('watch a real retry storm get caught, then stopped')
    .description(
      'Start four small services and a collector on loopback, break the database, and watch the storm and its alert. Then see the same fault with protection on. It takes under a minute and leaves nothing behind.',
    )
    .option('--keep', "keep the collector's page up afterwards, until Ctrl-C")
    .addHelpText('after', examples('stormgauge demo', 'stormgauge demo --keep'))
    .action(async (flags: { keep?: true }) => (await import('./demo/run.js')).demo(flags));
}
