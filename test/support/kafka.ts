// Kafka's own broker, as one node in a temporary folder. Use as `describe.skipIf(!hasKafka)`;
// install-servers.sh installs it.
import { execFile } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { inTemporaryFolder, startDatabaseServer, unusedPort } from './database-server.js';
import { findProgram, missing, SERVERS } from './programs.js';

const java = findProgram('java');
const LIBRARIES = join(SERVERS, 'kafka/libs');
export const hasKafka = Boolean(java && (existsSync(LIBRARIES) || missing('kafka')));

export const startKafka = () =>
  inTemporaryFolder('kafka', async (folder) => {
    const [port, controllerPort] = [await unusedPort(), await unusedPort()];
    const file = join(folder, 'server.properties');
    writeFileSync(
      file,
      `process.roles=broker,controller
      node.id=1
      listeners=PLAINTEXT://127.0.0.1:${port},CONTROLLER://127.0.0.1:${controllerPort}
      controller.listener.names=CONTROLLER
      controller.quorum.voters=1@127.0.0.1:${controllerPort}
      log.dirs=${join(folder, 'data')}
      offsets.topic.replication.factor=1
      offsets.topic.num.partitions=1
      group.initial.rebalance.delay.ms=0
      group.min.session.timeout.ms=1000
      log.cleaner.dedupe.buffer.size=2097152`,
    );
    const jvm = ['-Xmx384m', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-cp', join(LIBRARIES, '*')];
    const format = ['kafka.tools.StorageTool', 'format', '-t', 'c3Rvcm1nYXVnZS10ZXN0cw', '-c', file];
    await promisify(execFile)(java, [...jvm, ...format]);
    return startDatabaseServer({
      program: java,
      port,
      args: () => [...jvm, 'kafka.Kafka', file],
      ready: /Kafka Server started/,
      stopSignal: 'SIGKILL',
    });
  });
