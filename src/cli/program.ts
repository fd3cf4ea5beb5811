import { Command, CommanderError } from 'commander';
import { addAnalyze } from './analyze.js';
import { addCollect } from './collect.js';
import { addDemo } from './demo.js';
import { addDoctor } from './doctor.js';
import { addDrill } from './drill.js';
import { UsageError } from './failure.js';
import { addSimulate } from './simulate.js';

/** Each adds one command, and loads its heavy parts only when that command runs. */
const COMMANDS: ((program: Command) => void)[] = [
  addDemo,
  addAnalyze,
  addCollect,
  addDrill,
  addSimulate,
  addDoctor,
];

export async function run(argv: string[]): Promise<void> {
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
    process.exit();
  });
  const program = new Command('stormgauge')
    .description('See retry storms within seconds, name their cause, and stop them.')
    .version((require('../../package.json') as { version: string }).version)
    .showHelpAfterError('Add --help to see the options and an example.')
    .exitOverride();
  for (const add of COMMANDS) add(program);
  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
    else if (error instanceof UsageError) {
      process.stderr.write(`error: ${error.message}\n`);
      process.exitCode = 2;
    } else throw error;
  }
}
