/** The kinds of receiver. A new one is a file beside this, and an entry in `KINDS`. */
import { z } from 'zod';
import { SetupError } from '../setup-error.js';
import { alertmanager } from './alertmanager.js';
import { opsgenie } from './opsgenie.js';
import { pagerduty } from './pagerduty.js';
import type { Environment, ReceiverProtocol } from './receiver.js';
import { slack } from './slack.js';
import { webhook } from './webhook.js';

const KINDS = [webhook, alertmanager, slack, pagerduty, opsgenie];

type Schema = (typeof KINDS)[number]['schema'];

export const receiverSchema = z.discriminatedUnion(
  'type',
  KINDS.map(({ schema }) => schema) as [Schema, ...Schema[]],
);
type ReceiverSettings = z.output<typeof receiverSchema>;

export interface Receiver extends ReceiverProtocol {
  name: string;
  minSeverity: ReceiverSettings['minSeverity'];
}

/** The receivers of the configuration, then those on the command line. Throws a `SetupError` that says what to put right. */
export function receiversOf(
  notify: { enabled: boolean; receivers: ReceiverSettings[] },
  flags: { webhook?: string[]; alertmanager?: string[] },
  env: Environment,
): Receiver[] {
  const flagged = (['webhook', 'alertmanager'] as const).flatMap((type) =>
    (flags[type] ?? []).map((url): ReceiverSettings => ({ type, url, minSeverity: 'warning' })),
  );
  if (notify.enabled) return createReceivers([...notify.receivers, ...flagged], env);
  if (flagged[0])
    throw new SetupError(
      `--${flagged[0].type} would get nothing, since notify.enabled is false. Remove one of them.`,
    );
  return [];
}

/** Unnamed receivers are called `webhook`, `webhook-2` and so on. */
function createReceivers(all: ReceiverSettings[], env: Environment): Receiver[] {
  const taken = new Set<string>();
  for (const { name } of all) {
    if (name === undefined) continue;
    if (taken.has(name)) throw new SetupError(`Two receivers are named ${name}. Rename one.`);
    taken.add(name);
  }
  return all.map((settings) => {
    let name = settings.name ?? settings.type;
    for (let count = 2; !settings.name && taken.has(name); count++) name = `${settings.type}-${count}`;
    taken.add(name);
    try {
      const { create } = KINDS.find(({ type }) => type === settings.type) as (typeof KINDS)[number];
      return { ...create(settings as never, env), name, minSeverity: settings.minSeverity };
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      throw new SetupError(`Receiver ${name}: ${error.message}.`);
    }
  });
}
