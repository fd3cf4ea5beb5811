/** Connects a series of requests that look the same to the habits of their site. */
import { lessonOf, situationOf } from '../names/habits.js';
import type { Node } from './node.js';
import { gapBetween } from './rhythm.js';
import type { Tree } from './tree.js';

/** Beyond this a gap is a wait, whatever the site usually does. */
const LONGEST_NOISE_MS = 100;
const GRPC_UNAVAILABLE = 14;

/**
 * Notes what the gap from `before` to `node` teaches, and returns whether the site's habits make `node` a retry.
 * Null if they do not say. `run` is the number of failures in a row that `before` ends.
 */
export function consultHabits(before: Node, node: Node, run: number): boolean | null {
  const gapMs = gapBetween(before, node) ?? Number.NaN;
  const situation = situationOf(outcomeOf(before), Math.max(1, run));
  if (situation === null || Number.isNaN(gapMs) || (node.role === 'entry' && !node.parent)) return null;
  node.lesson = lessonOf(situation, gapMs);
  if (run === 0 || gapMs > LONGEST_NOISE_MS) return null;
  const habit = node.site.habitsOf(node.requestHash).after(situation);
  return habit === 'unclear' ? null : habit === 'waits';
}

/** Returns whether anything changed. */
export function teach(tree: Tree): boolean {
  let changed = false;
  for (const node of tree.nodes) {
    if (node.lesson === node.taught) continue;
    node.site.habitsOf(node.requestHash).replace(node.taught, node.lesson);
    node.taught = node.lesson;
    changed = true;
  }
  return changed;
}

/** Clients often retry some failures and not others. */
function outcomeOf({ result, status }: Node): number {
  switch (result) {
    case 'ok':
    case 'redirect':
      return 0;
    case 'rejected':
      return 1;
    case 'throttled':
      return 2;
    case 'abandoned':
      return 3;
    case 'unreachable':
      return 4;
    case 'error':
      return status === 503 || status === GRPC_UNAVAILABLE ? 5 : status === 500 ? 6 : 7;
  }
}
