import { printJson, Screen } from '../screen.js';
import { UsageError } from '../usage-error.js';
import { checkAgent } from './agent.js';
import { variable } from './check.js';
import { checkClients, hasApp } from './clients.js';
import { checkCollector } from './collector.js';
import { checkConfiguration, checkConfiguredFile } from './configuration.js';
import { checkEnvironment, isTracingOff } from './environment.js';
import { type DoctorReport, printDiagnosis } from './print.js';

export interface DoctorFlags {
  config?: string;
  /** `true` stands for the address that the environment gives. */
  agent?: string | true;
  collector?: string | true;
  app?: string | true;
  json?: true;
}

export async function doctor(file: string | undefined, flags: DoctorFlags): Promise<void> {
  if (file !== undefined && flags.config !== undefined)
    throw new UsageError('Give the configuration file once: as the argument, or with --config.');
  const named = file ?? flags.config;
  const isEverything =
    named === undefined &&
    flags.agent === undefined &&
    flags.collector === undefined &&
    flags.app === undefined;
  const asksCollector = isEverything ? !isTracingOff() : flags.collector !== undefined;
  const asksAgent = isEverything
    ? variable('STORMGAUGE_METRICS_PORT')?.toLowerCase() !== 'off'
    : flags.agent !== undefined;
  const given = (flag: string | true | undefined) => (flag === true ? undefined : flag?.trim());

  const configuration = isEverything
    ? checkConfiguredFile()
    : named === undefined
      ? undefined
      : checkConfiguration(named);
  const [collector, agent] = await Promise.all([
    asksCollector ? checkCollector(given(flags.collector)) : [],
    asksAgent ? checkAgent(given(flags.agent)) : undefined,
  ]);
  const app = (isEverything ? hasApp() : flags.app !== undefined)
    ? checkClients(given(flags.app), agent?.status)
    : undefined;
  const diagnosis: DoctorReport = {
    checks: [
      isEverything ? checkEnvironment() : [],
      configuration?.checks ?? [],
      app?.checks ?? [],
      collector,
      agent?.checks ?? [],
    ].flat(),
    configuration: configuration?.settings,
    clients: app?.clients,
    agent: agent?.status,
  };
  if (flags.json) printJson(diagnosis);
  else printDiagnosis(new Screen(process.stdout), diagnosis);
  if (diagnosis.checks.some(({ result }) => result === 'fail')) process.exitCode = 1;
}
