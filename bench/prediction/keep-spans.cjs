// Loaded into a world of the trials, which has no network. The agent's exports are written to a file instead.
const { writeFileSync } = require('node:fs');
const { OtlpSender } = require('../../dist/agent/telemetry/otlp/sender.js');

const exported = [];
OtlpSender.prototype.send = (message) => message && exported.push(Buffer.from(message));
// Protobuf messages that are joined read as one, with all their spans.
process.on('exit', () => writeFileSync(process.env.SPANS_FILE, Buffer.concat(exported)));
