/** Reads the files that `simulate` was given, runs the comparison and writes it out. */
import { basename } from 'node:path';
import { parseAgentSettings } from '../../agent/config/parse.js';
import { UsageError } from '../../conventions/usage-error.js';
import { compare } from '../../drill/simulation/comparison.js';
import { draftTopology } from '../../drill/simulation/draft.js';
import { renderComparison } from '../../drill/simulation/report.js';
import type { Variant } from '../../drill/simulation/simulate.js';
import { parseTopology } from '../../drill/simulation/topology.js';
import { variantsOf } from '../../drill/simulation/variants.js';
import { readSettingsFile, reportWriter } from '../files.js';
import { printWarning } from '../messages.js';
import { printJson, Screen } from '../screen.js';
import { findTopology, listExamples } from './examples.js';
import { printComparison } from './print.js';

export interface SimulateFlags {
  config?: string;
  from?: string[];
  json?: true;
  html?: string;
  seed: number;
}

export async function simulate(file: string | undefined, flags: SimulateFlags): Promise<void> {
  const asksForResult = [flags.config, flags.json, flags.html].some((flag) => flag !== undefined);
  if (flags.from && (file !== undefined || asksForResult))
    throw new UsageError('--from only prints a draft. Save it to a file, then run simulate on that file.');
  if (flags.from) await printDraft(flags.from);
  else if (file !== undefined) runTopology(file, flags);
  else if (asksForResult)
    throw new UsageError('Name a topology file or an example, as in: stormgauge simulate three-tiers');
  else listExamples(new Screen(process.stdout));
}

function runTopology(file: string, flags: SimulateFlags): void {
  const topology = readSettingsFile(findTopology(file), parseTopology);
  const variants = variantsOf(topology, flags.config === undefined ? undefined : readProposal(flags.config));
  const writeReport = flags.html === undefined ? undefined : reportWriter(flags.html, [file, flags.config]);
  const comparison = compare(topology, variants, flags.seed, basename(file));
  for (const warning of comparison.warnings) printWarning(warning);
  if (flags.json) printJson(comparison);
  else printComparison(new Screen(process.stdout), comparison);
  writeReport?.(renderComparison(comparison));
}

function readProposal(path: string): Variant {
  const agent = readSettingsFile(path, (text, name) => parseAgentSettings(text, name, 'protect'));
  return { name: basename(path), agent };
}

async function printDraft(paths: string[]): Promise<void> {
  const { analyzePaths } = await import('../analyze/read.js');
  const { analysis, warnings } = await analyzePaths(paths);
  for (const warning of warnings) printWarning(warning);
  const text = draftTopology(analysis.profiles(), analysis.chains());
  if (!text)
    throw new UsageError(
      'These traces show no call from one service to another, so there is nothing to draft.',
    );
  process.stdout.write(text);
}
