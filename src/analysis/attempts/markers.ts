/** Believes the attempt numbers that clients and proxies put on their spans. */
import { link } from './link.js';
import type { Node } from './node.js';
import { CLOCK_GRAIN_MS } from './roles.js';

const LOOK_BACK = 32;
const CHALLENGES = new Set([401, 407]);

export function isMarkedResend(node: Node): boolean {
  return node.markedAttempt > 1;
}

/** `attempts` are those of one inbound request, by start. */
export function followMarkers(attempts: Node[]): void {
  for (let i = 0; i < attempts.length; i++) {
    const node = attempts[i] as Node;
    if (!isMarkedResend(node)) continue;
    const previous = sendBefore(attempts, i);
    // The resend count also rises for a redirect or a challenge, which is a call of its own.
    if (node.marker === 'resend-count' && previous && isDetour(previous)) continue;
    if (previous) {
      const waitMs = node.startMs - previous.endMs;
      link(previous, node, 'marker', waitMs > -CLOCK_GRAIN_MS ? Math.max(0, waitMs) : Number.NaN);
      if (node.marker !== 'resend-count') node.attempt = node.markedAttempt;
    } else {
      node.attempt = node.markedAttempt;
      node.basis = 'marker';
      node.afterResult = 'ok';
      node.afterStatus = -1;
      node.waitMs = Number.NaN;
    }
  }
}

/** The send whose number is one lower: the same request if there is one, or else the redirect that led here. */
function sendBefore(attempts: Node[], index: number): Node | null {
  const node = attempts[index] as Node;
  let redirect: Node | null = null;
  let success: Node | null = null;
  for (let i = index - 1; i >= Math.max(0, index - LOOK_BACK); i--) {
    const earlier = attempts[i] as Node;
    if (earlier.next || Math.max(1, earlier.markedAttempt) !== node.markedAttempt - 1) continue;
    if (earlier.result === 'redirect') redirect ??= earlier;
    else if (earlier.requestHash !== node.requestHash) continue;
    else if (earlier.result === 'ok') success ??= earlier;
    else return earlier;
  }
  return (node.marker === 'resend-count' ? redirect : null) ?? success;
}

function isDetour(node: Node): boolean {
  return node.result === 'redirect' || CHALLENGES.has(node.status);
}
