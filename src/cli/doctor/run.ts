import { existsSync } from 'node:fs';
import { UsageError } from '../../conventions/usage-error.js';
import { printJson, Screen } from '../screen.js';
import { variable } from '../variable.js';
import { checkAgent } from './agent.js';
import { checkClients } from './clients.js';
import { checkCollector } from './collector.js';
import { checkConfiguration } from './configuration.js';
import { areMetricsOff, checkEnvironment, isTracingOff } from './environment.js';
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
  const isEverything = [named, flags.agent, flags.collector, flags.app].every((flag) => flag === undefined);
  /** A check runs if its flag is given. With no flag and no file, each check runs where `applies` is true. */
  const isAsked = (flag: unknown, applies: boolean) => (isEverything ? applies : flag !== undefined);
  const given = (flag: string | true | undefined) => (flag === true ? undefined : flag?.trim());

  const path = isEverything ? variable('STORMGAUGE_CONFIG') : named;
  const configuration = path === undefined ? undefined : checkConfiguration(path, !isEverything);
  const [collector, agent] = await Promise.all([
    isAsked(flags.collector, !isTracingOff()) ? checkCollector(given(flags.collector)) : undefined,
    isAsked(flags.agent, !areMetricsOff()) ? checkAgent(given(flags.agent)) : undefined,
  ]);
  const app = isAsked(flags.app, existsSync('package.json'))
    ? checkClients(given(flags.app), agent?.status)
    : undefined;
  const bySubject = {
    environment: isEverything ? checkEnvironment() : [],
    configuration: configuration?.checks,
    clients: app?.checks,
    collector: collector && [collector],
    agent: agent?.checks,
  };
  const diagnosis: DoctorReport = {
    checks: Object.entries(bySubject).flatMap(([subject, checks = []]) =>
      checks.map((check) => ({ subject, ...check })),
    ),
    configuration: configuration?.settings,
    clients: app?.clients,
    agent: agent?.status,
  };
  if (flags.json) printJson(diagnosis);
  else printDiagnosis(new Screen(process.stdout), diagnosis);
  if (diagnosis.checks.some(({ result }) => result === 'fail')) process.exitCode = 1;
}
