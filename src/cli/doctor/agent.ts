// Asks a running agent, on its metrics port, how it is set up and what it has seen.
import { z } from 'zod';
import { describeUnseen } from '../../agent/outbound/sockets/counts.js';
import type { AgentStatus } from '../../agent/telemetry/status.js';
import { messageOf } from '../../agent/warn.js';
import { variable } from '../variable.js';
import { ANSWER_WITHIN_MS, type Check, fail, ok, parseAddress, warn } from './check.js';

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
  const where = url.origin + url.pathname.replace(/\/(?:metrics|status)?$/, '');
  const read = (path: string) =>
    fetch(where + path, { redirect: 'manual', signal: AbortSignal.timeout(ANSWER_WITHIN_MS) }).then(
      (response) => response.text(),
    );
  let answers: [status: string, metrics: string];
  try {
    answers = await Promise.all([read('/status'), read('/metrics')]);
  } catch (error) {
    const advice =
      'Start the service with `node --import stormgauge-agent/register`, or give its metrics port with --agent.';
    const cause = messageOf((error as Error).cause ?? error);
    return { checks: [fail(`${where} does not answer: ${cause}. ${advice}`)] };
  }
  const status = parseStatus(answers[0]);
  if (status && answers[1].includes('stormgauge_')) return { status, checks: diagnose(status, where) };
  const advice =
    "If another program holds the port, give the agent a free one in STORMGAUGE_METRICS_PORT. If it is an older agent, use that version's doctor.";
  return { checks: [fail(`${where} answers, but not as an agent does. ${advice}`)] };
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
  // The log also has the main thread's unseen clients, but not a worker thread's. Each is listed once.
  const unseen = unseenClients.map(describeUnseen);
  const logged = warnings.filter((warning) => !unseen.includes(warning));
  const unused = dependencies
    .filter((each) => each.calls === 0 && each.mode !== 'off')
    .map(({ name }) => name);
  const isIdle = mode !== 'off' && dependencies.every(({ calls }) => calls === 0);
  const doubts = [
    mode === 'off' && 'Its mode is off, so it counts nothing. Set the mode to observe.',
    tracing === 'off' && 'Its tracing is off, so the collector hears nothing from it.',
    tracing === 'application' &&
      "Its spans go wherever the application's own SDK sends them, which may not be the collector.",
    service.startsWith('unknown_service') && 'The service has no name. Set OTEL_SERVICE_NAME.',
    ...unseen.map((sentence) => sentence.replace('the process', 'It')),
    ...logged.map((warning) => `It has logged: ${warning}`),
    ...Object.entries(faults).map(
      ([hook, count]) => `Faults in its ${hook} hook: ${count}. Those calls went through ungoverned.`,
    ),
    isIdle
      ? 'It has seen no outbound call. Send the service a request, and check that its client is in docs/clients.md.'
      : unused.length > 0 &&
        `No call has matched ${unused.join(', ')}. If there were any, correct the match.`,
  ].filter((doubt) => doubt !== false);
  return [
    ok(`${where}/metrics serves ${service}, in ${mode} mode.`),
    ...(configuration?.error
      ? [fail(`Its configuration file is not wholly in force: ${configuration.error}`)]
      : []),
    ...doubts.map(warn),
  ];
}
