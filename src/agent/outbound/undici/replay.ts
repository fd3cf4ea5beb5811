// Gives a request's handler a response that no connection carried, by the calls that a connection would make.
import { setImmediate } from '../../real-timers.js';
import type { ReplayedResponse } from '../http/replay.js';
import { failHandler, type Handler } from './handler.js';

export function respondTo(handler: Handler, replay: ReplayedResponse): void {
  const { status, statusText, breaksWith } = replay;
  const content = Buffer.from(replay.content);
  const rawHeaders = replay.headers.flat().map((text) => Buffer.from(text, 'latin1'));
  const headers: Record<string, string | string[]> = {};
  for (const [given, value] of replay.headers) {
    const name = given.toLowerCase();
    headers[name] = Object.hasOwn(headers, name) ? [headers[name] ?? [], value].flat() : value;
  }
  let isOver = false;
  const fail = (error: unknown) => {
    if (isOver) return;
    isOver = true;
    failHandler(handler, error, controller);
  };
  // The whole body is at hand, so there is nothing to pause.
  const controller = {
    aborted: false,
    paused: false,
    reason: null as unknown,
    rawHeaders,
    pause() {},
    resume() {},
    abort(reason: unknown) {
      Object.assign(controller, { aborted: true, reason });
      fail(reason ?? new DOMException('This operation was aborted', 'AbortError'));
    },
  };
  const [start, head, data, end] = handler.onRequestStart
    ? [
        () => handler.onRequestStart?.(controller, {}),
        () => handler.onResponseStart?.(controller, status, headers, statusText),
        () => handler.onResponseData?.(controller, content),
        () => handler.onResponseEnd?.(controller, {}),
      ]
    : [
        () => handler.onConnect?.(controller.abort),
        () => handler.onHeaders?.(status, rawHeaders, controller.resume, statusText),
        () => handler.onData?.(content),
        () => handler.onComplete?.([]),
      ];
  const run = (step: () => unknown) => {
    try {
      if (!isOver) step();
    } catch (error) {
      fail(error);
    }
  };
  for (const step of content.length > 0 ? [start, head, data] : [start, head]) run(step);
  // The application must have had its response before the body can break under it.
  if (breaksWith) setImmediate(fail, breaksWith);
  else {
    run(end);
    isOver = true;
  }
}
