import type { Command } from 'commander';
import type { AgentsFlags } from './agents/run.js';
import { COLLECTOR_OPTION } from './flags.js';
import { examples } from './help.js';

export function addAgents(program: Command): void {
  program
    .command('agents')
    .summary("list each service's agents, their modes and their faults")
    .description(
      'List the agents that are connected to a collector: versions, the mode for each dependency, configuration faults, orders applied, instances gone silent, and services with no agent.\n\nA token is read from STORMGAUGE_CONTROL_TOKEN or STORMGAUGE_READ_TOKEN.',
    )
    .option('--service <name>', 'only this service, with each of its instances')
    .option(...COLLECTOR_OPTION)
    .option('--json', 'print every instance as JSON')
    .addHelpText('after', examples('stormgauge agents', 'stormgauge agents --service checkout'))
    .action(async (flags: AgentsFlags) => (await import('./agents/run.js')).agents(flags));
}
