// With this route the instrumentation file is also built for the Edge runtime, where the agent must stay out.
export const runtime = 'edge';

export function GET() {
  return new Response('edge');
}
