// Asks a running agent, on its metrics port, how it is set up and what it has seen.
import { z } from 'zod';
import { describeUnseen } from '../../agent/outbound/sockets/counts.js';
import type { AgentStatus } from '../../agent/telemetry/status.js';
import { messageOf } from '../../agent/warn.js';
import { ANSWER_WITHIN_MS, type Check, checksOn, parseAddress, printable, variable } from './check.js';

const check = checksOn('agent');

/** Enough to tell an agent's answer from that of some other program on the port. */
const looksLikeStatus = z.object({
  service: z.string(),
  mode: z.string(),
  defaults: z.object({ hold: z.union([z.literal('off'), z.object({})]) }),
  dependencies: z.array(z.object({ name: z.string(), wouldDeny: z.array(z.unknown()) })),
  faults: z.record(z.string(), z.number()),
});

function addressOf(given: string | undefined): URL {
  if (given !== undefined) return parseAddress(given, '--agent');
  const host = variable('STORMGAUGE_METRICS_HOST') ?? '127.0.0.1';
  const name = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host.includes(':') ? `[${host}]` : host;
  return parseAddress(`${name}:${variable('STORMGAUGE_METRICS_PORT') ?? 9465}`, 'STORMGAUGE_METRICS_PORT');
}

export async function checkAgent(
  given: string | undefined,
): Promise<{ checks: Check[]; status?: AgentStatus }> {
  const url = addressOf(given);
  url.pathname = url.pathname.replace(/\/(?:metrics|status)?$/, '');
  const where = printable(url);
  const read = async (path: string) => {
    const response = await fetch(where + path, {
      redirect: 'manual',
      signal: AbortSignal.timeout(ANSWER_WITHIN_MS),
    });
    return response.text();
  };
  let answers: [status: string, metrics: string];
  try {
    answers = await Promise.all([read('/status'), read('/metrics')]);
  } catch (error) {
    const advice =
      'Start the service with `node --import stormgauge-agent/register`, or give its metrics port with --agent.';
    return {
      checks: [
        check('fail', `${where} does not answer: ${messageOf((error as Error).cause ?? error)}. ${advice}`),
      ],
    };
  }
  const status = parseStatus(answers[0]);
  if (status && answers[1].includes('stormgauge_')) return { status, checks: diagnose(status, where) };
  const advice =
    "If another program holds the port, give the agent a free one in STORMGAUGE_METRICS_PORT. If it is an older agent, use that version's doctor.";
  return { checks: [check('fail', `${where} answers, but not as an agent does. ${advice}`)] };
}

function parseStatus(text: string): AgentStatus | undefined {
  try {
    const status = JSON.parse(text);
    return looksLikeStatus.safeParse(status).success ? status : undefined;
  } catch {
    return undefined;
  }
}

function diagnose(status: AgentStatus, where: string): Check[] {
  const { service, mode, tracing, configuration, dependencies, faults } = status;
  const { warnings = [], unseenClients = [] } = status;
  const checks = [check('ok', `${where}/metrics serves ${service}, in ${mode} mode.`)];
  const add = (result: Check['result'], message: string) => checks.push(check(result, message));
  if (configuration?.error)
    add('fail', `Its configuration file is not wholly in force: ${configuration.error}`);
  if (mode === 'off') add('warn', 'Its mode is off, so it counts nothing. Set the mode to observe.');
  if (tracing === 'off') add('warn', 'Its tracing is off, so the collector hears nothing from it.');
  if (tracing === 'application')
    add(
      'warn',
      "Its spans go wherever the application's own SDK sends them, which may not be the collector.",
    );
  if (service.startsWith('unknown_service')) add('warn', 'The service has no name. Set OTEL_SERVICE_NAME.');
  // A worker's warning is in its own log, but its unseen clients are here.
  const unseen = unseenClients.map(describeUnseen);
  for (const sentence of unseen) add('warn', sentence.replace('the process', 'It'));
  for (const warning of warnings) if (!unseen.includes(warning)) add('warn', `It has logged: ${warning}`);
  for (const [hook, count] of Object.entries(faults))
    add('warn', `Faults in its ${hook} hook: ${count}. Those calls went through ungoverned.`);

  const unused = dependencies
    .filter(({ calls, mode }) => calls === 0 && mode !== 'off')
    .map(({ name }) => name);
  if (mode !== 'off' && dependencies.every(({ calls }) => calls === 0))
    add(
      'warn',
      'It has seen no outbound call. Send the service a request, and check that its client is in docs/clients.md.',
    );
  else if (unused.length > 0)
    add('warn', `No call has matched ${unused.join(', ')}. If there were any, correct the match.`);
  return checks;
}
