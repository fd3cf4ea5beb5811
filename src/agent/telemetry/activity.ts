// Work that waits until there is something to report, so that a process which neither serves nor calls pays nothing.
import { contain } from '../faults.js';
import { asExporter } from '../frame.js';

const listeners: (() => void)[] = [];

/** Runs `listener` once, at the next request, call or listening server. */
export function onNextActivity(listener: () => void): void {
  listeners.push(listener);
}

export function noteActivity(): void {
  if (listeners.length === 0) return;
  for (const listener of listeners.splice(0)) contain('telemetry', () => asExporter(listener));
}
