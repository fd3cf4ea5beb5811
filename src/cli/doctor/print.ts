import { isDeepStrictEqual } from 'node:util';
import type { AgentSettings } from '../../agent/config/settings.js';
import type { AgentStatus, DependencyStatus } from '../../agent/telemetry/status.js';
import { sumOf } from '../../analysis/lists.js';
import { counted, formatCount, formatDuration, formatList } from '../../conventions/format.js';
import type { Fact, Screen } from '../screen.js';
import type { Check } from './check.js';
import type { NetworkClient } from './clients.js';
import { budgetWords, matchWords, policyFacts } from './policy-words.js';

export interface DoctorReport {
  readonly checks: (Check & { subject: string })[];
  readonly configuration?: AgentSettings | undefined;
  readonly clients?: NetworkClient[] | undefined;
  readonly agent?: AgentStatus | undefined;
}

export function printDiagnosis(screen: Screen, report: DoctorReport): void {
  const { checks, configuration, clients, agent } = report;
  const { green, yellow, red } = screen.colors;
  const paints = { ok: green, warn: yellow, fail: red };
  for (const [i, { subject, result, message }] of checks.entries()) {
    const isHeaded = checks[i - 1]?.subject === subject && checks[i - 1]?.result === result;
    if (!isHeaded) screen.line(`${paints[result](result.padEnd(4))}  ${screen.colors.bold(subject)}`);
    screen.say(message, String, '      ');
  }
  if (clients?.length) printClients(screen, clients);
  if (configuration) printFile(screen, configuration);
  if (agent) printAgent(screen, agent);
}

function printClients(screen: Screen, clients: NetworkClient[]): void {
  screen.heading('Network clients');
  const facts = clients.map(({ name, version = '', coverage, note, usedBy }): Fact => {
    const details = [note, usedBy.length > 0 && `used by ${formatList(usedBy)}`].filter(Boolean).join('; ');
    return [`${name} ${version}`, details ? `${coverage} (${details})` : coverage];
  });
  screen.facts(facts, '  ');
}

function printFile(screen: Screen, { mode, defaults, dependencies, overallBudget }: AgentSettings): void {
  for (const dependency of dependencies) {
    screen.heading(`${dependency.name} (${dependency.mode})`);
    const match: Fact = ['match', dependency.matches.map(matchWords).join(', ')];
    screen.facts([match, ...policyFacts(dependency.policy)], '  ');
  }
  screen.heading(`Every ${dependencies.length > 0 ? 'other ' : ''}dependency (${mode})`);
  screen.facts(policyFacts(defaults), '  ');
  if (!overallBudget) return;
  screen.heading('All dependencies together');
  screen.facts([['budget', budgetWords(overallBudget)]], '  ');
}

function printAgent(screen: Screen, status: AgentStatus): void {
  const { service, mode, uptimeSeconds, defaults, dependencies } = status;
  const special = dependencies.filter(
    (each) => each.mode !== mode || !isDeepStrictEqual(each.policy, defaults),
  );
  for (const dependency of special) {
    screen.heading(`In force for ${dependency.name} (${dependency.mode})`);
    screen.facts(policyFacts(dependency.policy), '  ');
  }
  screen.heading(`In force for every ${special.length > 0 ? 'other ' : ''}dependency (${mode})`);
  screen.facts(policyFacts(defaults), '  ');

  const called = dependencies.filter(({ calls }) => calls > 0);
  if (called.length === 0) return;
  screen.heading(`What ${service} has called in ${formatDuration(uptimeSeconds * 1000)}`);
  screen.table(
    ['dependency', 'calls', 'attempts', 'retries', 'held', 'denied', 'breaker'],
    called.map(({ name, calls, attempts, retries, held, denied, breaker }) => [
      name,
      ...[calls, attempts, retries, heldTries(held), sumOf(denied, ({ tries }) => tries)].map(formatCount),
      breaker,
    ]),
  );
  const observed = called.filter((each) => each.mode === 'observe');
  if (observed.length > 0) printWouldDeny(screen, observed);
}

function heldTries({ released = 0, denied = 0, abandoned = 0 }: DependencyStatus['held']): number {
  return released + denied + abandoned;
}

function printWouldDeny(screen: Screen, observed: DependencyStatus[]): void {
  screen.heading('What protect would have denied');
  const rows = observed.flatMap(({ name, wouldDeny }) => wouldDeny.map((denials) => ({ name, ...denials })));
  const tries = sumOf(rows, (row) => row.tries);
  const succeeded = sumOf(rows, (row) => row.succeeded);
  const attempts = formatCount(sumOf(observed, (each) => each.attempts));
  if (tries === 0) screen.say(`Nothing, of ${attempts} attempts.`);
  else {
    screen.table(
      ['dependency', 'reason', 'tries', 'succeeded'],
      rows.map((row) => [row.name, row.reason, formatCount(row.tries), formatCount(row.succeeded)]),
    );
    screen.line();
    const cost =
      succeeded === 0
        ? 'None of them succeeded, so denying them would have lost nothing.'
        : `${formatCount(succeeded)} of them succeeded, and would have failed under protect. If that is too many, loosen that dependency's policy first.`;
    screen.say(`Protect would have denied ${formatCount(tries)} of ${attempts} attempts. ${cost}`);
  }
  const wouldHold = sumOf(observed, ({ held }) => held.observed ?? 0);
  if (wouldHold > 0)
    screen.say(`It would have made ${counted(wouldHold, 'other attempt')} wait for a dependency in trouble.`);
  if (observed.some(({ policy }) => Number.isFinite(policy.timeoutMs) || Number.isFinite(policy.deadlineMs)))
    screen.say('Attempts that a timeout or a deadline would have cut short are not counted here.');
}
