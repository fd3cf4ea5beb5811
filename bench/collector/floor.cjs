/**
 * The floor under the collector's cost: Node's own servers receive each export, decode it and keep nothing. Protobuf
 * goes through the collector's decoder, and JSON only through `JSON.parse`.
 */
const { once } = require('node:events');
const { decodeOtlpProtobuf } = require('../../dist/traces/otlp/protobuf.js');

const scratch = Buffer.allocUnsafeSlow(2 ** 22);

function readBody(stream, then) {
  const chunks = [];
  stream.on('data', (chunk) => chunks.push(chunk));
  stream.on('end', () =>
    then(
      scratch.subarray(
        0,
        chunks.reduce((at, chunk) => at + chunk.copy(scratch, at), 0),
      ),
    ),
  );
}

const http = require('node:http').createServer((request, response) =>
  readBody(request, (body) => {
    if (request.headers['content-type'] === 'application/json') JSON.parse(body.toString('latin1'));
    else decodeOtlpProtobuf(body);
    response.end();
  }),
);

const grpc = require('node:http2').createServer();
grpc.on('stream', (stream) =>
  readBody(stream, (body) => {
    decodeOtlpProtobuf(body.subarray(5));
    stream.respond({ 'content-type': 'application/grpc' }, { waitForTrailers: true });
    stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': 0 })).end(Buffer.alloc(5));
  }),
);

Promise.all([http, grpc].map((server) => once(server.listen(0, '127.0.0.1'), 'listening'))).then(() =>
  process.send({ url: `http://127.0.0.1:${http.address().port}`, grpcPort: grpc.address().port }),
);
