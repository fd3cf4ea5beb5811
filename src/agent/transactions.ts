// Work with a database transaction open is never held, whatever it calls: its locks would be held with it.
import { currentFrame, type Frame, scopeOf } from './frame.js';

/** Outside a scope nothing shows which calls belong to a transaction, so while one is open there, none is held. */
const unscoped = { openTransactions: 0 };

/** Returns the function that marks the transaction's end. Only its first call counts. */
export function beginTransaction(frame: Frame = currentFrame()): () => void {
  const owner = scopeOf(frame) ?? unscoped;
  let isOpen = true;
  owner.openTransactions++;
  return () => {
    if (isOpen) owner.openTransactions--;
    isOpen = false;
  };
}

export function isUnscopedTransactionOpen(): boolean {
  return unscoped.openTransactions > 0;
}
