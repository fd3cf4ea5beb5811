import { Command, CommanderError } from 'commander';
import { UsageError } from '../conventions/usage-error.js';
import { addAgents } from './agents.js';
import { addAnalyze } from './analyze.js';
import { addCollect } from './collect.js';
import { addDemo } from './demo.js';
import { addDoctor } from './doctor.js';
import { addDrill } from './drill.js';
import { examples, HELP_LAYOUT } from './help.js';
import { printError } from './messages.js';
import { addOrder } from './order.js';
import { addReplay } from './replay.js';
import { addSimulate } from './simulate.js';

/** Each declares one command. The code that runs it is in the folder of that name, and is loaded only when it runs. */
const COMMANDS = [
  addDemo,
  addAnalyze,
  addReplay,
  addCollect,
  addOrder,
  addAgents,
  addDrill,
  addSimulate,
  addDoctor,
];

export async function run(argv: string[]): Promise<void> {
  survivePipes();
  const program = new Command('stormgauge')
    .description('See retry storms within seconds, name their cause, and stop them.')
    .version((require('../../package.json') as { version: string }).version)
    .configureHelp(HELP_LAYOUT)
    .addHelpText(
      'after',
      examples('stormgauge demo', 'stormgauge analyze traces.jsonl', 'stormgauge drill --help'),
    )
    .showHelpAfterError('Add --help to see the options and an example.')
    .exitOverride();
  for (const add of COMMANDS) add(program);
  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
    else if (error instanceof UsageError) {
      printError(error.message);
      process.exitCode = 2;
    } else throw error;
  }
}

/** When standard output is closed, as by `| head`, the command ends quietly. When standard error is, it carries on. */
function survivePipes(): void {
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') process.exit();
    printError(`cannot write to standard output: ${error.message}`);
    process.exit(2);
  });
}
