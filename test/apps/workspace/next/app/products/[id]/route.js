import { findProduct } from '../../store.js';

export async function GET(_request, { params }) {
  return Response.json(await findProduct((await params).id));
}
