// A client that is closed refuses or forgets new calls. With no agent it would already have had the reads that the
// agent is holding, so closing it first sends those, and gives them a moment to finish.
import { companionOf } from '../memo.js';
import { sleep } from '../real-timers.js';
import { type Method, wrap } from '../wrap.js';
import type { Try } from './try.js';

const LONGEST_CLOSE_DELAY_MS = 1000;

/** A client's tries that are or were held and are not yet answered, each with the promise of its answer. */
const delayedIn = companionOf((_client: object) => new Map<Try, Promise<void>>());

/** `client` is a pool or a channel. Call the result when the try has been answered or stopped. */
export function noteHeld(client: object, tried: Try): () => void {
  let resolve = () => {};
  const answered = new Promise<void>((given) => {
    resolve = given;
  });
  delayedIn(client).set(tried, answered);
  return () => {
    delayedIn(client).delete(tried);
    resolve();
  };
}

/** `name` is the method that closes a client of this prototype. */
export function sendHeldReadsBefore(prototype: object, name: string): void {
  const deferred = (close: Method<object>): Method<object> =>
    function (...args) {
      const delayed = delayedIn(this);
      if (delayed.size === 0) return close.apply(this, args);
      const answered = Promise.all(delayed.values());
      for (const tried of delayed.keys()) if (tried.isHeld) tried.release();
      const patience = sleep(LONGEST_CLOSE_DELAY_MS, undefined, { ref: false });
      return Promise.race([answered, patience]).then(() => close.apply(this, args));
    };
  wrap(prototype as Record<string, Method<object>>, name, deferred);
}
