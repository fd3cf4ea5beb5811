import { isDeepStrictEqual } from 'node:util';
import type { AgentSettings } from '../../agent/config/settings.js';
import type { AgentStatus, DependencyStatus } from '../../agent/telemetry/status.js';
import { counted, formatCount, formatDuration, formatList } from '../../conventions/format.js';
import type { Fact, Screen } from '../screen.js';
import type { Check } from './check.js';
import type { NetworkClient } from './clients.js';
import { budgetWords, matchWords, policyFacts } from './policy-words.js';

export interface DoctorReport {
  readonly checks: Check[];
  readonly configuration?: AgentSettings | undefined;
  readonly clients?: NetworkClient[] | undefined;
  readonly agent?: AgentStatus | undefined;
}

export function printDiagnosis(
  screen: Screen,
  { checks, configuration, clients, agent }: DoctorReport,
): void {
  const { green, yellow, red } = screen.colors;
  const paints = { ok: green, warn: yellow, fail: red };
  for (const [key, group] of groupsOf(checks)) {
    screen.line(`${paints[key.result](key.result.padEnd(4))}  ${screen.colors.bold(key.subject)}`);
    for (const { message } of group) screen.say(message, String, '      ');
  }
  if (clients?.length) printClients(screen, clients);
  if (configuration) printFile(screen, configuration);
  if (agent) printAgent(screen, agent);
}

/** Neighbours with one subject and one result share a heading. */
function groupsOf(checks: Check[]): [Check, Check[]][] {
  const groups: [Check, Check[]][] = [];
  for (const check of checks) {
    const [first, group] = groups.at(-1) ?? [];
    if (first?.subject === check.subject && first.result === check.result) group?.push(check);
    else groups.push([check, [check]]);
  }
  return groups;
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

function printAgent(
  screen: Screen,
  { service, mode, uptimeSeconds, defaults, dependencies }: AgentStatus,
): void {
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
      ...[calls, attempts, retries, heldTries(held), sum(denied, 'tries')].map(formatCount),
      breaker,
    ]),
  );
  printShadow(
    screen,
    called.filter((each) => each.mode === 'observe'),
  );
}

function sum<Key extends string>(rows: Record<Key, number>[], key: Key): number {
  return rows.reduce((total, row) => total + row[key], 0);
}

function heldTries({ released = 0, denied = 0, abandoned = 0 }: DependencyStatus['held']): number {
  return released + denied + abandoned;
}

function printShadow(screen: Screen, observed: DependencyStatus[]): void {
  if (observed.length === 0) return;
  screen.heading('What protect would have denied');
  const rows = observed.flatMap(({ name, wouldDeny }) => wouldDeny.map((denials) => ({ name, ...denials })));
  const [tries, succeeded] = [sum(rows, 'tries'), sum(rows, 'succeeded')];
  const attempts = formatCount(sum(observed, 'attempts'));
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
  const wouldHold = observed.reduce((total, { held }) => total + (held.observed ?? 0), 0);
  if (wouldHold > 0)
    screen.say(`It would have made ${counted(wouldHold, 'other attempt')} wait for a dependency in trouble.`);
  if (observed.some(({ policy }) => Number.isFinite(policy.timeoutMs) || Number.isFinite(policy.deadlineMs)))
    screen.say('Attempts that a timeout or a deadline would have cut short are not counted here.');
}
