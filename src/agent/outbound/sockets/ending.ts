// How an attempt to connect ends. A proxy in front of a dead server accepts the connection and then drops it, so an
// attempt has not succeeded until the server has sent something, or the connection has lasted.
import type { Socket } from 'node:net';
import { outcomeOfError } from '../../../policy/classification.js';
import { SUCCESS } from '../../../policy/outcome.js';
import { beforeCall } from '../../before-call.js';
import { clearTimeout, setTimeout } from '../../real-timers.js';
import { errorTypeOf } from '../errors.js';
import type { Ending } from '../operation.js';

const LASTED_MS = 1000;
const CONNECTED: Ending = { outcome: SUCCESS };
const DROPPED: Ending = { outcome: { kind: 'reset' }, errorType: 'ECONNRESET' };
/** Clients enforce their connect timeout by destroying the socket, often with no error. */
const GIVEN_UP: Ending = { outcome: { kind: 'timeout' }, errorType: 'timeout' };

/** Calls `end` once, before the client hears of the outcome, so that its next attempt is known for a retry. */
export function whenSettled(socket: Socket, end: (ending: Ending) => void): void {
  const { emit } = socket;
  let lasting: NodeJS.Timeout | undefined;
  let isSettled = false;

  function settle(ending: Ending): void {
    if (isSettled) return;
    isSettled = true;
    clearTimeout(lasting);
    if (socket.emit === watched) socket.emit = emit;
    end(ending);
  }

  beforeCall('sockets', socket, 'emit', ([event, error]) => {
    if (isSettled) return;
    if (lasting && socket.bytesRead > 0) settle(CONNECTED);
    else if (event === 'connect') lasting ??= setTimeout(settle, LASTED_MS, CONNECTED).unref();
    else if (event === 'error')
      settle({ outcome: outcomeOfError(error, Date.now), errorType: errorTypeOf(error) });
    else if (event === 'end') settle(socket.writableEnded ? CONNECTED : DROPPED);
    else if (event === 'close') settle(lasting ? CONNECTED : GIVEN_UP);
  });
  const watched = socket.emit;
}
