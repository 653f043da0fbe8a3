// One page of the records. It is one stop for the Tab key, and the arrows move inside it.
import { useLayoutEffect, useRef } from "preact/hooks";
import { running, selection, type Doc } from "./documents";
import { cellsOf } from "./export";
import { doubtsOf, isBelow, isReviewed, labelOf, textOf } from "./record";

const pageSize = 50;
const moves: Record<string, [number, number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-pageSize, 0],
  PageDown: [pageSize, 0],
};

function State({ doc }: { doc: Doc }) {
  if (running.value.has(doc.id)) return <span class="tag busy">Reading</span>;
  if (doc.job) return <span class="tag">Queued</span>;
  if (doc.error) return <span class="tag bad">Failed</span>;
  if (!doc.record) return <span class="tag">New</span>;
  const doubts = doubtsOf(doc.record).length;
  return doubts > 0 ? <span class="tag doubt">{doubts} to review</span> : <span class="tag fine">Done</span>;
}

export function RecordTable({ docs, columns, onEdit }: { docs: Doc[]; columns: string[]; onEdit: () => void }) {
  const table = useRef<HTMLTableElement>(null);
  const moved = useRef(false);
  const { id, pointer } = selection.value ?? {};
  const row = Math.max(
    docs.findIndex((doc) => doc.id === id),
    0,
  );
  const column = 1 + columns.findIndex((top) => pointer !== undefined && isBelow(pointer, top));
  const first = row - (row % pageSize);

  const select = (toRow: number, toColumn: number) => {
    const doc = docs[Math.min(Math.max(toRow, 0), docs.length - 1)];
    if (doc) selection.value = { id: doc.id, pointer: columns[Math.min(toColumn, columns.length) - 1] };
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const move = event.key === "Enter" ? [0, 0] : moves[event.key];
    if (!move) return;
    event.preventDefault();
    moved.current = event.key !== "Enter";
    select(row + (move[0] ?? 0), column + (move[1] ?? 0));
    if (event.key === "Enter") onEdit();
  };
  // At once, since a new page has taken away the cell that had the focus, and the next key would be lost.
  useLayoutEffect(() => {
    if (moved.current) table.current?.querySelector<HTMLElement>('[tabindex="0"]')?.focus();
    moved.current = false;
  });
  const cell = (atRow: number, atColumn: number) => {
    const current = atRow === row && atColumn === column;
    return {
      tabIndex: current ? 0 : -1,
      "aria-selected": current && docs[row]?.id === id,
      onClick: () => select(atRow, atColumn),
      onDblClick: onEdit,
    };
  };

  return (
    <>
      <div class="scroller">
        <table ref={table} role="grid" aria-label="Records" onKeyDown={onKeyDown}>
          <thead>
            <tr>
              <th scope="col">Document</th>
              {columns.map((top) => (
                <th scope="col" key={top}>
                  {labelOf(top)}
                </th>
              ))}
              <th scope="col">State</th>
            </tr>
          </thead>
          <tbody>
            {docs.slice(first, first + pageSize).map((doc, index) => {
              const doubts = doubtsOf(doc.record);
              return (
                <tr key={doc.id} class={doc.id === id ? "current" : undefined}>
                  <th scope="row" {...cell(first + index, 0)}>
                    {doc.name}
                  </th>
                  {columns.map((top, place) => {
                    const doubtful = doubts.some(([each]) => isBelow(each, top));
                    const value = cellsOf(doc).get(top);
                    return (
                      <td key={top} class={doubtful ? "doubtful" : undefined} {...cell(first + index, place + 1)}>
                        {doubtful && (
                          <span class="sign" role="img" aria-label="doubtful">
                            ?
                          </span>
                        )}
                        {doc.record && isReviewed(doc.record, top) && (
                          <span class="sign good" role="img" aria-label="reviewed">
                            ✓
                          </span>
                        )}
                        {value === null ? <span class="muted">–</span> : textOf(value)}
                      </td>
                    );
                  })}
                  <td onClick={() => select(first + index, 0)}>
                    <State doc={doc} />
                  </td>
                </tr>
              );
            })}
          </tbody>
        </table>
      </div>
      {docs.length > pageSize && (
        <nav class="row" aria-label="Pages of records">
          <button disabled={first === 0} onClick={() => select(first - pageSize, column)}>
            Previous
          </button>
          <span>
            {first + 1}–{Math.min(first + pageSize, docs.length)} of {docs.length}
          </span>
          <button disabled={first + pageSize >= docs.length} onClick={() => select(first + pageSize, column)}>
            Next
          </button>
        </nav>
      )}
    </>
  );
}
