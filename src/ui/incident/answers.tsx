// The three questions that come before "what do I do?".
import type { ShownIncident } from '../../collector/api-types.js';
import { formatShare, formatTimes } from '../../conventions/format.js';
import type { Tone } from '../elements.js';

interface Answer {
  answer: string;
  detail: string;
  tone?: Tone;
}

function whatBroke({ rootCause, amplification, kind }: ShownIncident): Answer {
  if (kind === 'suspected')
    return { answer: rootCause, detail: 'It is failing, and requests to it have surged.' };
  if (amplification === null) return { answer: rootCause, detail: 'The deepest failing callee.' };
  if (amplification < 1.05) return { answer: rootCause, detail: 'Retries have added next to no load.' };
  return {
    answer: rootCause,
    detail: `At the peak, retries took it to ${formatTimes(amplification)} its load.`,
  };
}

function whoMultiplies({ hops, kind }: ShownIncident): Answer {
  const retrying = hops.filter(({ maxAttempts }) => maxAttempts > 1);
  const [first] = retrying;
  if (kind === 'suspected')
    return { answer: 'Unknown', detail: 'No trace shows a retry. The callers may be untraced.' };
  if (kind === 'contained')
    return { answer: 'Held in check', detail: 'Agents or the server turn the retries away.' };
  if (!first) return { answer: 'Unknown', detail: 'No hop on the path was seen to retry.' };
  if (retrying.length === 1)
    return { answer: first.caller, detail: `It makes up to ${first.maxAttempts} attempts for each call.` };
  const callers = retrying.map(({ caller }) => caller);
  return {
    answer: callers.length > 3 ? `${callers.length} services` : callers.join(', '),
    detail: `Each retries on its own: ${retrying.map(({ maxAttempts }) => maxAttempts).join(', then ')} attempts.`,
  };
}

function usersHurt({ userFailureShare: share }: ShownIncident): Answer {
  if (share === null) return { answer: 'Not known', detail: 'No user request has been seen to end.' };
  if (share === 0) return { answer: 'No', detail: 'No user request has been seen to fail.', tone: 'good' };
  return {
    answer: `Yes, ${formatShare(share)}`,
    detail: 'of user requests failed at the peak.',
    tone: share < 0.05 ? 'warning' : 'critical',
  };
}

export function Answers({ incident }: { incident: ShownIncident }) {
  const firing = incident.status === 'firing';
  const answers: [string, Answer][] = [
    ['What broke', whatBroke(incident)],
    [firing ? 'Who multiplies it' : 'Who multiplied it', whoMultiplies(incident)],
    [firing ? 'Are users hurt' : 'Were users hurt', usersHurt(incident)],
  ];
  return (
    <dl class="answers">
      {answers.map(([question, { answer, detail, tone }]) => (
        <div key={question}>
          <dt>{question}</dt>
          <dd class={tone ? `answer figure ${tone}` : 'answer'}>{answer}</dd>
          <dd>{detail}</dd>
        </div>
      ))}
    </dl>
  );
}
