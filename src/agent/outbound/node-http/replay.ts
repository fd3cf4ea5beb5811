// A socket that leads nowhere and answers with a kept response. Node's own parser reads it, so the application gets
// an ordinary IncomingMessage, with every event that a real one has.
import { Socket } from 'node:net';
import { setImmediate } from '../../real-timers.js';
import type { ReplayedResponse } from '../http/replay.js';

type Done = () => void;

export class ReplaySocket extends Socket {
  #replay: ReplayedResponse | undefined;

  constructor(
    replay: ReplayedResponse,
    private readonly isHead: boolean,
  ) {
    super();
    this.#replay = replay;
    // Node hands a socket that is kept alive back to its agent, and this one has none.
    this.once('free', () => this.destroy());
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

  private answer({ status, statusText, headers, content, breaksWith }: ReplayedResponse): void {
    const header = (name: string) => headers.find(([each]) => each.toLowerCase() === name)?.[1];
    const lines = [`HTTP/1.1 ${status} ${statusText}`, ...headers.map((pair) => pair.join(': '))];
    const isChunked = /chunked/i.test(header('transfer-encoding') ?? '');
    const isFramed = isChunked || header('content-length') !== undefined;
    // With no framing, the end of the connection would be the proper end of the body.
    if (!isFramed && !this.isHead) lines.push(`content-length: ${breaksWith ? 1 : content.length}`);
    const chunk = content.length > 0 ? [`${content.length.toString(16)}\r\n`, content, '\r\n'] : [];
    const body = breaksWith || this.isHead ? [] : isChunked ? [...chunk, '0\r\n\r\n'] : [content];
    const parts = [`${lines.join('\r\n')}\r\n\r\n`, ...body];
    this.push(
      Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part, 'latin1') : part))),
    );
    if (breaksWith) setImmediate(() => this.destroy());
  }
}
