/** `collect --test-alert`: one try at a receiver, with nothing stored or queued. */
import { blankIncident, type Incident } from '../../analysis/incident.js';
import { messagesFor } from './messages.js';
import { post } from './post.js';
import type { Receiver } from './receivers.js';

/** Fires and resolves an alert, at the lowest severity that the receiver takes. Returns what went wrong, or null. */
export async function testReceiver(receiver: Receiver, externalUrl: string): Promise<string | null> {
  const startedAtMs = Date.now();
  const incident: Incident = {
    ...blankIncident(`test-${startedAtMs.toString(36)}`, 'test', startedAtMs),
    severity: receiver.minSeverity,
    summary: 'This is a test alert from stormgauge. Nothing is wrong.',
    notes: ['Someone ran `stormgauge collect --test-alert` to check that alerts arrive here.'],
  };
  // Alertmanager notifies nobody of an alert that is resolved at once, so there it is left to expire.
  const statuses: Incident['status'][] = receiver.repeatMs ? ['firing'] : ['firing', 'resolved'];
  for (const status of statuses) {
    const notification = { change: 'test' as const, atMs: Date.now(), incident: { ...incident, status } };
    for (const message of messagesFor(receiver, { notification }, externalUrl)) {
      const answer = await post(message);
      if (answer.result !== 'delivered') return answer.problem;
    }
  }
  return null;
}
