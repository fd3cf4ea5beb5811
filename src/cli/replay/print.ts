import type { Alert } from '../../collector/notify/alert.js';
import type { Notification } from '../../collector/store/records.js';
import { counted, formatDuration, formatUtc } from '../../conventions/format.js';
import type { Screen } from '../screen.js';

export interface ReplayReport {
  notifications: (Pick<Notification, 'atMs' | 'change'> & Pick<Alert, 'status' | 'labels' | 'annotations'>)[];
  spans: number;
  /** When the first and the last span arrived. */
  fromMs: number;
  toMs: number;
  warnings: string[];
}

export function printReplay(screen: Screen, { notifications, spans, fromMs, toMs }: ReplayReport): void {
  const { bold, red, yellow, green } = screen.colors;
  screen.say(
    `Replayed ${counted(spans, 'span')} over ${formatDuration(toMs - fromMs)}, from ${formatUtc(fromMs)}.`,
  );
  const firing = new Set<string>();
  const sent = { critical: 0, warning: 0 };
  for (const { atMs, status, labels, annotations } of notifications) {
    const alert = `${labels.severity} ${annotations.incident_id}`;
    const word = status === 'resolved' ? 'resolved' : firing.has(alert) ? 'updated' : 'firing';
    if (word === 'firing') sent[labels.severity]++;
    if (status === 'firing') firing.add(alert);
    else firing.delete(alert);
    const paint = status === 'resolved' ? green : labels.severity === 'critical' ? red : yellow;
    screen.line();
    screen.say(`${formatUtc(atMs)} ${word}: ${labels.severity}, ${labels.root_cause}`, paint);
    screen.say(annotations.summary, String, '  ');
  }
  screen.line();
  const still = firing.size > 0 ? ` Still firing when the recording ends: ${firing.size}.` : '';
  screen.say(
    notifications.length === 0
      ? 'Nothing would have been sent.'
      : `${counted(sent.critical, 'critical alert')} and ${counted(sent.warning, 'warning')} would have been sent.${still}`,
    bold,
  );
}
