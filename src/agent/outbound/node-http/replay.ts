// A socket that leads nowhere and answers with a kept response. Node's own parser reads it, so the application gets
// an ordinary IncomingMessage, with every event that a real one has.
import { Socket } from 'node:net';
import { setImmediate } from '../../real-timers.js';
import type { ReplayedResponse } from '../http/replay.js';

type Done = () => void;

/** These sockets are kept alive as real ones are, which spares each denial the making and destroying of one. */
const idle: ReplaySocket[] = [];
const MOST_IDLE = 256;
const encoded = new WeakMap<ReplayedResponse, Buffer>();

export class ReplaySocket extends Socket {
  #replay: ReplayedResponse | undefined;
  #isHead = false;
  #hasAnswered = false;

  static answering(replay: ReplayedResponse, isHead: boolean): ReplaySocket {
    let socket = idle.pop();
    while (socket?.destroyed || socket?.writableEnded) socket = idle.pop();
    socket ??= new ReplaySocket();
    socket.#replay = replay;
    socket.#isHead = isHead;
    return socket;
  }

  private constructor() {
    super();
    // Node hands a socket that is kept alive back to its agent, and this one has none.
    this.on('free', () => {
      // Node 20 frees a socket twice if the request ends as its response does. Two requests would then share this one.
      if (!this.#hasAnswered) return;
      this.#hasAnswered = false;
      // A listener that the application has left, as for a `connect` that never comes, would pile up with each use.
      if (idle.length >= MOST_IDLE || this.#countListeners() > ownListeners) return void this.destroy();
      (this as { _httpMessage?: unknown })._httpMessage = null;
      if (this.timeout) this.setTimeout(0);
      idle.push(this);
    });
    // Whoever had it last may still destroy it with an error, as an agent's idle socket may be.
    this.on('error', () => {});
    const ownListeners = this.#countListeners();
  }

  #countListeners(): number {
    return this.eventNames().reduce((sum: number, name) => sum + this.listenerCount(name), 0);
  }

  override _read(): void {}

  override _final(done: Done): void {
    done();
  }

  override _writev(_chunks: unknown, done: Done): void {
    this._write(undefined, undefined, done);
  }

  /** The answer follows the request's head, as a server's may. The rest of the request is thrown away. */
  override _write(_chunk: unknown, _encoding: unknown, done: Done): void {
    const replay = this.#replay;
    this.#replay = undefined;
    if (replay) setImmediate(() => this.destroyed || this.answer(replay));
    done();
  }

  private answer(replay: ReplayedResponse): void {
    this.#hasAnswered = true;
    if (!this.#isHead && !encoded.has(replay)) encoded.set(replay, encode(replay, false));
    // Node's parser gives the application a copy of the body, so the bytes can be shared.
    this.push(this.#isHead ? encode(replay, true) : encoded.get(replay));
    if (replay.breaksWith) setImmediate(() => this.destroy());
  }
}

function encode(
  { status, statusText, headers, content, breaksWith }: ReplayedResponse,
  isHead: boolean,
): Buffer {
  const header = (name: string) => headers.find(([each]) => each.toLowerCase() === name)?.[1];
  let head = `HTTP/1.1 ${status} ${statusText}\r\n`;
  for (const [name, value] of headers) head += `${name}: ${value}\r\n`;
  const isChunked = /chunked/i.test(header('transfer-encoding') ?? '');
  const isFramed = isChunked || header('content-length') !== undefined;
  // With no framing, the end of the connection would be the proper end of the body.
  if (!isFramed && !isHead) head += `content-length: ${breaksWith ? 1 : content.length}\r\n`;
  const chunk = content.length > 0 ? [`${content.length.toString(16)}\r\n`, content, '\r\n'] : [];
  const body = breaksWith || isHead ? [] : isChunked ? [...chunk, '0\r\n\r\n'] : [content];
  const parts = [`${head}\r\n`, ...body];
  return Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part, 'latin1') : part)));
}
