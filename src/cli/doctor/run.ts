import type { DoctorFlags } from '../doctor.js';
import { UsageError } from '../failure.js';
import { Screen } from '../screen.js';
import { checkAgent } from './agent.js';
import { variable } from './check.js';
import { checkCollector } from './collector.js';
import { checkConfiguration } from './configuration.js';
import { checkEnvironment, isTracingOff } from './environment.js';
import { type Diagnosis, print } from './print.js';

export async function run(file: string | undefined, flags: DoctorFlags): Promise<void> {
  if (file !== undefined && flags.config !== undefined)
    throw new UsageError('Give the configuration file once: as the argument, or with --config.');
  const named = file ?? flags.config;
  const isEverything = named === undefined && flags.agent === undefined && flags.collector === undefined;
  const path = isEverything ? variable('STORMGAUGE_CONFIG') : named;
  const asksCollector = isEverything ? !isTracingOff() : flags.collector !== undefined;
  const asksAgent = isEverything
    ? variable('STORMGAUGE_METRICS_PORT')?.toLowerCase() !== 'off'
    : flags.agent !== undefined;
  const given = (flag: string | true | undefined) => (flag === true ? undefined : flag?.trim());

  const configuration = path === undefined ? undefined : checkConfiguration(path);
  const [collector, agent] = await Promise.all([
    asksCollector ? checkCollector(given(flags.collector)) : [],
    asksAgent ? checkAgent(given(flags.agent)) : undefined,
  ]);
  const diagnosis: Diagnosis = {
    checks: [
      isEverything ? checkEnvironment() : [],
      configuration?.checks ?? [],
      collector,
      agent?.checks ?? [],
    ].flat(),
    configuration: configuration?.settings,
    agent: agent?.status,
  };
  if (flags.json) process.stdout.write(`${JSON.stringify(diagnosis, null, 2)}\n`);
  else print(new Screen(process.stdout), diagnosis);
  if (diagnosis.checks.some(({ result }) => result === 'fail')) process.exitCode = 1;
}
