export { fetchOnce as client } from '../../../dist/drill/chain/clients.js';
