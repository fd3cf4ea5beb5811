// What the agent must respect on one connection to a database: the order of its commands, and its transaction.

import type { Frame } from '../../frame.js';
import { type Callback, carryOut } from '../carry-out.js';
import type { Operation } from '../operation.js';

export type Steps = Parameters<typeof carryOut>[2] & { signal?: AbortSignal | undefined };

/** Nothing is held yet, so there is no order to restore. */
export class Connection {
  carryOut(operation: Operation, callback: Callback | undefined, steps: Steps): unknown {
    return carryOut(operation, callback, steps);
  }
  releaseHeld(): void {}
  transactionBegan(_frame: Frame): void {}
  transactionEnded(): void {}
}

/** Gives each of a driver's objects one companion, made when it is first asked for. */
export function companionOf<Key extends object, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const made = new WeakMap<Key, Value>();
  return (key) => {
    if (!made.has(key)) made.set(key, make(key));
    return made.get(key) as Value;
  };
}
