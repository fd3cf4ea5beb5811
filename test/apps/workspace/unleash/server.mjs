import { start } from 'unleash-server';

await start({ versionCheck: { enable: false }, telemetry: false });
