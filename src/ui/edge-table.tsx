import type { ComponentChildren } from 'preact';
import type { LiveEdge } from '../collector/api-types.js';
import { EdgeName, usePaged } from './elements.js';
import { edgeKey } from './map/edges.js';

interface Props<Edge> {
  edges: Edge[];
  /** Each figure's cell, by its heading. On a phone, a row becomes a block of labelled figures. */
  columns: Record<string, (edge: Edge) => ComponentChildren>;
}

export function EdgeTable<Edge extends LiveEdge>({ edges, columns }: Props<Edge>) {
  const [shown, more] = usePaged(edges, 15);
  return (
    <>
      <table>
        <thead>
          <tr>
            <th scope="col">Caller → callee</th>
            {Object.keys(columns).map((heading) => (
              <th scope="col" key={heading}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((edge) => (
            <tr key={edgeKey(edge)}>
              <th scope="row">
                <EdgeName caller={edge.caller} callee={edge.callee} />
              </th>
              {Object.entries(columns).map(([heading, cell]) => (
                <td key={heading} data-label={heading}>
                  {cell(edge)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </>
  );
}
