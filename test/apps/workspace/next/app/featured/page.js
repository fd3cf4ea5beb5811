import { findProduct } from '../store.js';

export const dynamic = 'force-dynamic';

export default async function Featured() {
  return <h1>{(await findProduct(1)).name}</h1>;
}
