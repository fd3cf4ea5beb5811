// Builds and starts the Python, Go and Java services, each with its language's stock OpenTelemetry.
import { join } from 'node:path';
import { built, run } from '../cache.js';
import { startServer } from '../server.js';

const COPY_JARS = 'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies';

async function python() {
  const cwd = await built(
    join(__dirname, 'python'),
    async (cwd) => {
      await run('python3', ['-m', 'venv', 'venv'], { cwd });
      await run('venv/bin/pip', ['install', '--quiet', '--no-compile', '-r', 'requirements.txt'], { cwd });
    },
    ['requirements.txt'],
  );
  return (env) =>
    startServer('venv/bin/opentelemetry-instrument', [join(cwd, 'venv/bin/python'), 'service.py'], {
      cwd,
      env: { ...env, AWS_EC2_METADATA_DISABLED: 'true' },
    });
}

async function go() {
  // With the flags of the OpenTelemetry Collector's build, most packages are compiled already.
  const flags = ['-gcflags=all=-N -l -dwarf=false', '-ldflags=-s -w', '-o', 'service'];
  const cwd = await built(join(__dirname, 'go'), (cwd) => run('go', ['build', ...flags], { cwd }));
  return (env, { grpcUrl }) =>
    startServer('./service', [], { cwd, env: { ...env, OTEL_EXPORTER_OTLP_ENDPOINT: grpcUrl } });
}

async function java() {
  const cwd = await built(join(__dirname, 'java'), async (cwd) => {
    await run('mvn', ['-q', '-B', COPY_JARS, '-DoutputDirectory=lib', '-Dmdep.stripVersion'], { cwd });
    await run('mv', ['lib/opentelemetry-javaagent.jar', '.'], { cwd });
    await run('javac', ['-cp', 'lib/*', 'Service.java'], { cwd });
  });
  const flags = ['-javaagent:opentelemetry-javaagent.jar', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];
  return (env) => startServer('java', [...flags, '-cp', 'lib/*:.', 'Service'], { cwd, env });
}

/** Gives a function that starts a service in a language, sending to an OpenTelemetry Collector. */
export async function buildServices() {
  const languages = Object.fromEntries(
    await Promise.all([python, go, java].map(async (build) => [build.name, await build()])),
  );
  return (language, name, otelcol, variables = {}) => {
    const env = {
      OTEL_SERVICE_NAME: name,
      OTEL_EXPORTER_OTLP_ENDPOINT: otelcol.httpUrl,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf',
      OTEL_METRICS_EXPORTER: 'none',
      OTEL_LOGS_EXPORTER: 'none',
      ...variables,
    };
    const { printed, stop } = languages[language](env, otelcol);
    return { stop, url: printed(/listening (\d+)/).then((port) => `http://127.0.0.1:${port}`) };
  };
}
