import { type Command, Option } from 'commander';
import type { DemoFlags } from './demo/run.js';
import { parsePort, wholeNumber } from './flags.js';
import { examples } from './help.js';

const parseSeconds = wholeNumber(600, 'Give a whole number of seconds, up to 600.');
const parseWait = (text: string) => parseSeconds(text.replace(/s$/i, ''));

export function addDemo(program: Command): void {
  program
    .command('demo')
    .summary('watch a real retry storm get caught, then stopped')
    .description(
      'Start four small services and a collector on loopback, break the database, watch the storm and its alert, and stop it with one click. Then see the same outage, and a short pause, with protection on. It takes a minute and a half and leaves nothing behind.',
    )
    .option('--keep', "keep the collector's page up afterwards, until Ctrl-C")
    .addOption(
      new Option('--port <port>', "port of the collector's page")
        .argParser(parsePort)
        .default(0, 'any free one'),
    )
    .option('--wait <seconds>', 'how long the storm waits for your click', parseWait, 20)
    .addHelpText('after', examples('stormgauge demo', 'stormgauge demo --keep --port 4318 --wait 300'))
    .action(async (flags: DemoFlags) => (await import('./demo/run.js')).demo(flags));
}
