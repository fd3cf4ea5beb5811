// A WebSocket or a stream is reopened from an event or a new timer, where no scope leads back to the handshake that
// failed. So outside a request or a job, all handshakes share one scope, and a reconnect is recognised as a retry.
import { type Frame, scopeOf } from '../frame.js';
import { Scope } from '../scope.js';

let scope: Scope | undefined;

export function frameOfHandshake(frame: Frame): Frame {
  const own = scopeOf(frame);
  if (own && own.kind !== 'timer') return frame;
  scope ??= new Scope({ kind: 'timer' });
  return { ...frame, scope };
}
