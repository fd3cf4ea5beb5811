export async function GET(_request, { params }) {
  if ((await params).id === 'broken') throw new Error('down');
  return new Response('ok');
}
