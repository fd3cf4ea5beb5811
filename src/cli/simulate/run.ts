/** Reads the files that `simulate` was given, runs the comparison and writes it out. */
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { agentSettingsOf, parseAgentSettings } from '../../agent/config/parse.js';
import { defaultSettings } from '../../agent/config/settings.js';
import { dependencyOf } from '../../drill/simulation/agents.js';
import { compare } from '../../drill/simulation/comparison.js';
import { draftTopology } from '../../drill/simulation/draft.js';
import { renderComparison } from '../../drill/simulation/report.js';
import { SimulationTooLarge, type Variant } from '../../drill/simulation/simulate.js';
import { parseTopology, type Topology } from '../../drill/simulation/topology.js';
import { analyzePaths } from '../analyze/read.js';
import { UsageError } from '../failure.js';
import { readSettingsFile, reportWriter } from '../files.js';
import { Screen } from '../screen.js';
import type { SimulateFlags } from '../simulate.js';
import { printComparison } from './print.js';

const EXAMPLES = join(__dirname, '../../../examples/simulations');

export async function run(file: string | undefined, flags: SimulateFlags): Promise<void> {
  if (flags.from) {
    if (file || flags.config || flags.json || flags.html)
      throw new UsageError('--from only prints a draft. Save it to a file, then run simulate on that file.');
    return draft(flags.from);
  }
  if (!file) return listExamples();
  const example = join(EXAMPLES, `${basename(file)}.yaml`);
  const topology = readSettingsFile(!existsSync(file) && existsSync(example) ? example : file, parseTopology);
  const variants = variantsOf(topology, flags.config);
  const writeReport = flags.html && reportWriter(flags.html, [file, flags.config]);
  try {
    const comparison = compare(topology, variants, flags.seed, basename(file));
    if (flags.json) process.stdout.write(`${JSON.stringify(comparison, null, 2)}\n`);
    else printComparison(new Screen(process.stdout), comparison);
    if (writeReport) writeReport(renderComparison(comparison));
  } catch (error) {
    throw error instanceof SimulationTooLarge ? new UsageError(error.message) : error;
  }
}

function variantsOf(topology: Topology, configFile: string | undefined): Variant[] {
  const listed = topology.variants?.map((variant) => ({
    ...variant,
    agent: variant.agent && agentSettingsOf(variant.agent, 'protect'),
  }));
  if (!configFile)
    return (
      listed ?? [{ name: 'today' }, { name: 'protect, with defaults', agent: defaultSettings('protect') }]
    );
  const agent = readSettingsFile(configFile, (text, name) => parseAgentSettings(text, name, 'protect'));
  const errors = new Screen(process.stderr);
  const used = Object.keys(topology.services).map((name) => dependencyOf(agent, name, topology));
  for (const { name } of agent.dependencies.filter((dependency) => !used.includes(dependency)))
    errors.say(
      `warning: the dependency "${name}" matches no service. Name a service after it, or give one its address.`,
    );
  if (![agent, ...agent.dependencies].some(({ mode }) => mode === 'protect'))
    errors.say(
      `warning: ${configFile} sets mode: ${agent.mode}, which changes nothing. Set mode: protect to see its effect.`,
    );
  return [...(listed ?? [{ name: 'today' }]), { name: basename(configFile), agent }];
}

async function draft(paths: string[]): Promise<void> {
  const { analysis, warnings } = await analyzePaths(paths);
  for (const warning of warnings) new Screen(process.stderr).say(`warning: ${warning}`);
  const text = draftTopology(analysis.profiles(), analysis.chains());
  if (!text)
    throw new UsageError(
      'these traces show no call from one service to another, so there is nothing to draft.',
    );
  process.stdout.write(text);
}

function listExamples(): void {
  const screen = new Screen(process.stdout);
  screen.say('Give a topology file, or the name of an example:');
  screen.line();
  screen.facts(
    readdirSync(EXAMPLES).map((name) => [
      basename(name, '.yaml'),
      readSettingsFile(join(EXAMPLES, name), parseTopology).title ?? '',
    ]),
    '  ',
  );
}
