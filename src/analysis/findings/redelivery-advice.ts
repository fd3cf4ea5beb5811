/** The settings that bound and space out redeliveries, by `messaging.system`. */
const SETTINGS = new Map([
  ['bullmq', "set the job's `attempts` to 3 and give it an exponential `backoff` with `jitter`"],
  [
    'rabbitmq',
    'reject failed messages without `requeue` to a dead-letter exchange that delays them, or set `x-delivery-limit` to 3 on a quorum queue',
  ],
  [
    'kafka',
    'catch the error, publish the message to a retry or dead-letter topic and move on, or pause the partition while the dependency is down',
  ],
  ['aws_sqs', "set `maxReceiveCount` to 3 in the queue's redrive policy and raise its visibility timeout"],
  ['pg-boss', "set the queue's `retryLimit` to 2, its `retryDelay` to 5 and `retryBackoff` to true"],
  ['celery', "set the task's `max_retries` to 2 and turn on `retry_backoff`"],
]);

/** What to change, as the end of a sentence. */
export function redeliveryAdvice(queueSystem: string): string {
  return (
    SETTINGS.get(queueSystem) ??
    'limit the deliveries of each message, wait longer before each, and send what still fails to a dead-letter queue'
  );
}
