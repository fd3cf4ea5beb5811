// How each service of the live storm calls the next. It is a file of its own so that the agent takes it for the application.
import axios from 'axios';
import axiosRetry from 'axios-retry';

const http = axios.create({ timeout: 5000 });
axiosRetry(http, { retries: 3, retryDelay: (retry) => 50 * retry });

export async function client(url) {
  return await http.get(url);
}
