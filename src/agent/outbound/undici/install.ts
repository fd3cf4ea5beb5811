// undici used directly. Agent, Pool and Client share one `dispatch`, which lies below every interceptor and the
// RetryAgent, so each of their attempts passes through it.
import { contain } from '../../faults.js';
import { watch, wrap } from '../../wrap.js';
import { type Dispatch, prepareDispatch, releaseHeld } from './dispatch.js';
import { type Handler, isHandler } from './handler.js';
import type { DispatchOptions } from './request.js';

interface Dispatcher {
  dispatch(options: DispatchOptions, handler: Handler): boolean;
}

/** From undici 8, and so Node 26, the first holds only a wrapper that hides the Agent in the second. */
const GLOBAL_DISPATCHERS = [1, 2].map((version) => Symbol.for(`undici.globalDispatcher.${version}`));

const patched = new WeakSet<Dispatcher>();

export function patchDispatcher({ prototype }: { prototype: Dispatcher }): void {
  patch(prototype);
}

/** If Node's built-in copy of undici was used first, the package sends its requests through that copy's Agent. */
export function patchGlobalDispatcher(): void {
  for (const key of GLOBAL_DISPATCHERS)
    for (let link = Reflect.get(globalThis, key); link; link = Object.getPrototypeOf(link))
      if (Object.hasOwn(link, 'dispatch') && Object.hasOwn(link, 'destroyed')) patch(link);
}

function patch(prototype: Dispatcher): void {
  if (patched.has(prototype)) return;
  patched.add(prototype);
  wrap(
    prototype,
    'dispatch',
    (dispatch) =>
      function (this: Dispatcher, options, handler) {
        const send: Dispatch = (...args) => dispatch.apply(this, args);
        const governed = contain('undici', () =>
          typeof options === 'object' && options && isHandler(handler)
            ? prepareDispatch(this, options, handler)
            : undefined,
        );
        return governed ? governed(send) : send(options, handler);
      },
  );
  for (const name of ['close', 'destroy']) watch('undici', prototype, name, releaseHeld);
}
