import { type Retrier, retrierText } from '../conventions/retriers.js';

/** Who makes a retry, with the line of code set so that it can be copied into an editor. */
export function RetrierName({ retrier }: { retrier: Retrier }) {
  const { location } = retrier;
  const who = retrierText({ ...retrier, location: '' });
  if (!location) return who;
  return (
    <>
      {who} at <code>{location}</code>
    </>
  );
}
