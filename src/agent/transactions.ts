// Work with a database transaction open is never held, whatever it calls: its locks would be held with it.
import { currentFrame, type Frame, scopeOf } from './frame.js';

/** Work outside any scope cannot be told apart, so one open transaction there speaks for all of it. */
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
