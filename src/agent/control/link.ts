// The WebSocket to the collector. It reconnects by itself, never keeps the process alive, and hangs up on a collector
// that is silent, does not read, or sends more than control can need. It is a WebSocket because an order must
// reach 5,000 agents within 3 s, and polling that often would cost more.
import type { ClientRequest, IncomingMessage } from 'node:http';
import { type ClientOptions, WebSocket } from 'ws';
import {
  AgentToServer,
  ERROR_TYPE,
  fromFrame,
  HEARTBEAT_MS,
  MAX_MESSAGE_BYTES,
  ServerToAgent,
  toFrame,
} from '../../conventions/control/opamp.js';
import { type BackoffSettings, backoffMs } from '../../policy/backoff.js';
import { outcomeOfStatus } from '../../policy/classification.js';
import { isFailure } from '../../policy/outcome.js';
import { contain } from '../faults.js';
import { untraced } from '../telemetry/host.js';
import { releaseSocket } from '../telemetry/otlp/transport.js';
import { messageOf } from '../warn.js';
import type { ControlTarget } from './target.js';

/**
 * Short, so that a collector that restarts in a storm soon has its fleet back, and spread out, or the whole fleet
 * would come back in the same instant.
 */
const RECONNECT: BackoffSettings = { baseMs: 250, maxMs: 3000, jitter: 'equal' };
/** The specification's advice for a server that is overloaded. */
const THROTTLED_MS = 30_000;
const LONGEST_THROTTLE_MS = 300_000;
const SILENCE_MS = 3 * HEARTBEAT_MS;

/** A token bucket on what the collector may make this process read. It is not reset by reconnecting. */
const ALLOWANCE = { burstBytes: 2 * MAX_MESSAGE_BYTES, bytesPerMs: 64, bytesPerEvent: 2048 };

interface LinkEvents {
  onOpen(): void;
  onMessage(message: ServerToAgent): void;
  onFailure(cause: string): void;
}

export class CollectorLink {
  private socket: WebSocket | undefined;
  private silence: NodeJS.Timeout | undefined;
  private failures = 0;
  private openedAtMs = Infinity;
  private allowance = { bytes: ALLOWANCE.burstBytes, atMs: 0 };

  constructor(
    private readonly target: ControlTarget,
    private readonly events: LinkEvents,
  ) {}

  get isOpen(): boolean {
    return this.socket?.readyState === WebSocket.OPEN;
  }

  connectIn(waitMs: number): void {
    setTimeout(() => contain('control', () => untraced(() => this.connect())), waitMs).unref();
  }

  send(message: AgentToServer): void {
    const { socket } = this;
    if (!socket || !this.isOpen) return;
    socket.send(toFrame(AgentToServer, message));
    // A write that cannot finish would keep the process alive.
    if (socket.bufferedAmount > 0) this.dropUnlessDrained(socket);
  }

  private connect(): void {
    const { url, headers, tls } = this.target;
    const socket: WebSocket = new WebSocket(url, {
      ...tls,
      headers,
      maxPayload: MAX_MESSAGE_BYTES,
      perMessageDeflate: false,
      allowSynchronousEvents: false,
      // Its timer for the closing handshake would keep the process alive.
      closeTimeout: 1,
      finishRequest: (request: ClientRequest) => {
        request.on('socket', (stream) => {
          releaseSocket(stream, url.href);
          stream.on('data', (chunk: Buffer) => this.spend(socket, chunk.length));
        });
        request.end();
      },
    } as ClientOptions);
    this.socket = socket;
    this.silence = setTimeout(() => this.drop(socket, 'it does not answer'), SILENCE_MS).unref();
    socket.on('unexpected-response', (_, response) =>
      this.drop(socket, `it answered ${response.statusCode}`, this.throttleMs(response)),
    );
    socket.on('open', () => {
      if (socket !== this.socket) return;
      this.openedAtMs = performance.now();
      contain('control', () => this.events.onOpen());
    });
    socket.on('message', (frame: Buffer) =>
      contain('control', () => this.spend(socket, 0) && this.read(socket, frame)),
    );
    for (const event of ['ping', 'pong']) socket.on(event, () => this.spend(socket, 0));
    socket.on('error', (error) => this.drop(socket, messageOf(error)));
    socket.on('close', () => this.drop(socket, 'it closed the connection'));
  }

  /**
   * The wait that a refused handshake asks for. A 503 that names none may be a proxy's while the collector restarts,
   * so the wait after it starts short and grows to the specification's.
   */
  private throttleMs({ statusCode = 0, headers }: IncomingMessage): number {
    const outcome = outcomeOfStatus(statusCode, (name) => headers[name]?.toString() ?? null, Date.now);
    if (isFailure(outcome) && outcome.retryAfterMs) return outcome.retryAfterMs;
    if (statusCode === 429) return THROTTLED_MS;
    return statusCode === 503 ? Math.min(THROTTLED_MS, RECONNECT.baseMs * 2 ** this.failures) : 0;
  }

  private read(socket: WebSocket, frame: Buffer): void {
    let message: ServerToAgent;
    try {
      message = fromFrame(ServerToAgent, frame);
    } catch {
      this.drop(socket, 'it does not speak OpAMP', THROTTLED_MS);
      return;
    }
    this.silence?.refresh();
    const { errorResponse } = message;
    if (!errorResponse) this.events.onMessage(message);
    else if (errorResponse.type === ERROR_TYPE.unavailable)
      this.drop(
        socket,
        'it is overloaded',
        (errorResponse.retryInfo?.retryAfterNanoseconds ?? 0) / 1e6 || THROTTLED_MS,
      );
  }

  /** Charges one event of this size to the allowance. False if the socket has been dropped, now or before. */
  private spend(socket: WebSocket, bytes: number): boolean {
    if (socket !== this.socket) return false;
    const atMs = performance.now();
    const earned = (atMs - this.allowance.atMs) * ALLOWANCE.bytesPerMs;
    const balance = Math.min(ALLOWANCE.burstBytes, this.allowance.bytes + earned);
    this.allowance = { bytes: balance - bytes - ALLOWANCE.bytesPerEvent, atMs };
    if (this.allowance.bytes < 0) this.drop(socket, 'it sends too much', THROTTLED_MS);
    return this.allowance.bytes >= 0;
  }

  private dropUnlessDrained(socket: WebSocket): void {
    const check = () => socket.bufferedAmount > 0 && this.drop(socket, 'it does not read');
    setTimeout(() => setImmediate(check), 1000).unref();
  }

  private drop(socket: WebSocket, cause: string, throttledMs = 0): void {
    if (socket !== this.socket) return;
    this.socket = undefined;
    clearTimeout(this.silence);
    socket.terminate();
    // A connection that lasted was no failure: collectors restart, and proxies close old connections.
    this.failures = performance.now() - this.openedAtMs > HEARTBEAT_MS ? 0 : this.failures + 1;
    this.openedAtMs = Infinity;
    if (this.failures > 0) this.events.onFailure(cause);
    const waitMs = backoffMs(RECONNECT, this.failures + 1, 0, Math.random);
    this.connectIn(Math.min(Math.max(0, throttledMs), LONGEST_THROTTLE_MS) + waitMs);
  }
}
