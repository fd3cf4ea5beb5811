export default function item(_request, response) {
  response.end('ok');
}
