/** The kinds of receiver. A new one is a file beside this, and a line in each list. */
import { z } from 'zod';
import { AlertingSetupError } from '../store/records.js';
import { alertmanager, alertmanagerSchema } from './alertmanager.js';
import { pagerduty, pagerdutySchema } from './pagerduty.js';
import type { Environment, Protocol } from './receiver.js';
import { slack, slackSchema } from './slack.js';
import { webhook, webhookSchema } from './webhook.js';

export const receiverSchema = z.discriminatedUnion('type', [
  webhookSchema,
  alertmanagerSchema,
  slackSchema,
  pagerdutySchema,
]);
export type ReceiverSettings = z.output<typeof receiverSchema>;

const PROTOCOLS = { webhook, alertmanager, slack, pagerduty };

export interface Receiver extends Protocol {
  name: string;
  minSeverity: ReceiverSettings['minSeverity'];
}

/** Unnamed receivers are called `webhook`, `webhook-2` and so on. */
export function createReceivers(all: ReceiverSettings[], env: Environment): Receiver[] {
  const taken = new Set<string>();
  for (const { name } of all) {
    if (name === undefined) continue;
    if (taken.has(name)) throw new AlertingSetupError(`Two receivers are named ${name}. Rename one.`);
    taken.add(name);
  }
  return all.map((settings) => {
    let name = settings.name ?? settings.type;
    for (let count = 2; !settings.name && taken.has(name); count++) name = `${settings.type}-${count}`;
    taken.add(name);
    try {
      const create = PROTOCOLS[settings.type] as (settings: ReceiverSettings, env: Environment) => Protocol;
      return { ...create(settings, env), name, minSeverity: settings.minSeverity };
    } catch (error) {
      if (!(error instanceof AlertingSetupError)) throw error;
      throw new AlertingSetupError(`Receiver ${name}: ${error.message}.`);
    }
  });
}
