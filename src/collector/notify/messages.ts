/** What one receiver is sent for a notification. */
import type { News, Notification } from '../store/records.js';
import { type Alert, alertsOf, clip } from './alert.js';
import type { ReceiverRequest } from './receiver.js';
import type { Receiver } from './receivers.js';

const MINIMAL_TEXT_LIMIT = 250;

/** Reminders come as a list. */
export type MessageContent = { notification: Notification | Notification[] } & Pick<News, 'acknowledgement'>;

/** The requests to send, in order. None if the receiver has no use for the content. */
export function messagesFor(
  receiver: Receiver,
  { notification, acknowledgement }: MessageContent,
  externalUrl: string,
  minimal = false,
): ReceiverRequest[] {
  const notifications = [notification].flat();
  const base = externalUrl.replace(/\/+$/, '');
  const alerts = notifications
    .flatMap((each) => alertsOf(each, base))
    .filter(({ labels }) => receiver.minSeverity === 'warning' || labels.severity === 'critical')
    .map((alert) => (minimal ? reduced(alert) : alert));
  const [first] = alerts;
  if (!first) return [];
  if (acknowledgement) return receiver.acknowledge ? [receiver.acknowledge(first, acknowledgement)] : [];
  const isUpdate = notifications.every(({ change }) => change === 'updated');
  if (isUpdate && receiver.skipsUpdates) return [];
  const context = { receiver: receiver.name, externalUrl: base, nowMs: Date.now(), minimal, isUpdate };
  return receiver.requests(alerts, context);
}

/** Keeps the alert's identity, and of its text only a short line of ASCII. */
function reduced(alert: Alert): Alert {
  const { summary, incident_id } = alert.annotations;
  const line = clip(summary, MINIMAL_TEXT_LIMIT)
    .replaceAll('×', 'x')
    .replace(/[^\x20-\x7e]/g, '.');
  return { ...alert, annotations: { summary: line, description: '', incident_id } };
}
