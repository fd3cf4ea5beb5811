// One unary gRPC method, whose messages are text.
const grpc = require('@grpc/grpc-js');

const ITEMS = {
  get: {
    path: '/shop.Items/Get',
    requestSerialize: Buffer.from,
    requestDeserialize: String,
    responseSerialize: Buffer.from,
    responseDeserialize: String,
  },
};

exports.connect = (address) =>
  new (grpc.makeGenericClientConstructor(ITEMS))(address, grpc.credentials.createInsecure());

exports.serve = (get) =>
  new Promise((resolve) => {
    const server = new grpc.Server();
    server.addService(ITEMS, { get });
    server.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createInsecure(), (_, port) =>
      resolve({ port, close: () => server.forceShutdown() }),
    );
  });
