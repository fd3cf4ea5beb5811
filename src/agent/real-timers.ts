// Node's timers as they were when the agent loaded. An application's tests may fake the global ones later, and a
// call that waited on a faked timer would never settle.
import timers from 'node:timers';
import promises from 'node:timers/promises';

export const { setTimeout, clearTimeout, setInterval, setImmediate, clearImmediate } = timers;
export const { setTimeout: sleep, setImmediate: nextTurn } = promises;
