/** Senders that play a reel to a server over loopback. */
import { Agent, request } from 'node:http';
import { connect } from 'node:http2';
import { gzipSync } from 'node:zlib';
import type { Reel } from './reel.mts';

export interface Sender {
  /** Resolves to whether the batch was accepted, or false if it was shed. Any other answer rejects. */
  send(bytes: Buffer): Promise<boolean>;
  close(): void;
}

export function httpSender(url: string, { format }: Reel, gzip = false): Sender {
  const agent = new Agent({ keepAlive: true, maxFreeSockets: 4096 });
  const type = format === 'json' ? 'application/json' : 'application/x-protobuf';
  const headers = { 'content-type': type, ...(gzip && { 'content-encoding': 'gzip' }) };
  return {
    send: (bytes) =>
      new Promise((resolve, reject) => {
        request(`${url}/v1/traces`, { method: 'POST', agent, headers }, (response) => {
          const { statusCode } = response.resume();
          if (statusCode === 200 || (statusCode === 503 && response.headers['retry-after']))
            resolve(statusCode === 200);
          else reject(new Error(`The server answered ${statusCode}.`));
        })
          .on('error', reject)
          .end(gzip ? gzipSync(bytes, { level: 1 }) : bytes);
      }),
    close: () => agent.destroy(),
  };
}

export function grpcSender(port: number): Sender {
  const session = connect(`http://127.0.0.1:${port}`);
  const headers = {
    ':method': 'POST',
    ':path': '/opentelemetry.proto.collector.trace.v1.TraceService/Export',
    'content-type': 'application/grpc',
  };
  return {
    send: (bytes) =>
      new Promise((resolve, reject) => {
        const prefix = Buffer.alloc(5);
        prefix.writeUInt32BE(bytes.length, 1);
        const onStatus = ({ 'grpc-status': status }: Record<string, unknown>) => {
          if (status === '0' || status === '14') resolve(status === '0');
          else if (status) reject(new Error(`The server answered gRPC status ${status}.`));
        };
        const call = session
          .request(headers)
          .on('response', onStatus)
          .on('trailers', onStatus)
          .on('error', reject);
        call.resume().end(Buffer.concat([prefix, bytes]));
      }),
    close: () => session.close(),
  };
}

/** Keeps four requests in flight, until whole rounds make up `spans`. Resolves to the spans accepted. */
export async function feed(sender: Sender, reel: Reel, spans: number): Promise<number> {
  let sent = 0;
  let accepted = 0;
  const loop = async () => {
    while (sent < spans || !reel.atRoundEnd) {
      const batch = reel.next();
      sent += batch.spans;
      if (await sender.send(batch.bytes)) accepted += batch.spans;
    }
  };
  await Promise.all([loop(), loop(), loop(), loop()]);
  return accepted;
}
