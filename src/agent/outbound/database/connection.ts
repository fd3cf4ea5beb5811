// What the agent must respect on one connection to a database: the order of its commands, and its transaction.

import type { Frame } from '../../frame.js';
import { beginTransaction } from '../../transactions.js';
import { type Callback, carryOut, type Steps } from '../carry-out.js';
import type { Operation } from '../operation.js';

export class Connection {
  /** Oldest first. */
  private readonly held = new Set<Operation>();
  private endTransaction: (() => void) | undefined;

  /** `carryOut`, except that a command which is sent takes along every held one that came before it. */
  carryOut(operation: Operation, callback: Callback | undefined, steps: Steps): unknown {
    let wasHeld = false;
    const result = carryOut(operation, callback, {
      ...steps,
      send: (answer) => {
        if (!wasHeld || this.held.has(operation)) this.releaseHeld(operation);
        return steps.send(answer);
      },
      stopped: (error) => {
        this.held.delete(operation);
        steps.stopped?.(error);
      },
    });
    wasHeld = operation.isHeld;
    if (wasHeld) this.held.add(operation);
    return result;
  }

  /** Sends what is held, up to `last`. Call it before any command that bypasses `carryOut`, and before closing. */
  releaseHeld(last?: Operation): void {
    for (const operation of this.held) {
      this.held.delete(operation);
      if (operation === last) return;
      operation.release();
    }
  }

  /** From now until `transactionEnded`, nothing that the frame's request or job calls is held. */
  transactionBegan(frame: Frame): void {
    this.endTransaction ??= beginTransaction(frame);
  }

  transactionEnded(): void {
    this.endTransaction?.();
    this.endTransaction = undefined;
  }
}

/** Gives each of a driver's objects one companion, made when it is first asked for. */
export function companionOf<Key extends object, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const made = new WeakMap<Key, Value>();
  return (key) => {
    if (!made.has(key)) made.set(key, make(key));
    return made.get(key) as Value;
  };
}
