// The one table: sorting, filtering and paging.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { count } from "../lib/format";
import { useParam } from "../lib/route";
import { type Content, Empty, slug } from "./layout";

export interface Column<T> {
  title: string;
  cell: (row: T) => Content;
  /** Shown in place of the title. */
  head?: Content;
  sortBy?: (row: T) => number | string;
  /** Any of: number, minor (left out on a phone), buttons, wide, tight. */
  kind?: string;
}

interface Props<T> {
  /** What the rows are, in the plural. */
  of: string;
  rows: T[];
  id: (row: T) => string;
  columns: Column<T>[];
  empty?: Content;
  /** Adds a filter on the rows' ids. It and the order are then part of the URL. */
  filter?: boolean;
  pageRows?: number;
  /** Wraps the rows that are on show, as to load more about just those. */
  around?: (shown: T[], table: JSX.Element) => JSX.Element;
}

function sorted<T>(rows: T[], columns: Column<T>[], order: string): T[] {
  const sortBy = columns.find((column) => slug(column.title) === order.replace(/^-/, ""))?.sortBy;
  if (!sortBy) return rows;
  const sign = order.startsWith("-") ? -1 : 1;
  return rows
    .map((row) => [sortBy(row), row] as const)
    .sort(([a], [b]) => (a < b ? -sign : a > b ? sign : 0))
    .map(([, row]) => row);
}

function Head<T>(props: { column: Column<T>; order: string; setOrder: (order: string) => void }): JSX.Element {
  const { column, order } = props;
  const [up, down] = [slug(column.title), `-${slug(column.title)}`];
  const [first, second] = column.kind?.includes("number") ? [down, up] : [up, down];
  return (
    <th class={column.kind} aria-sort={order === up ? "ascending" : order === down ? "descending" : undefined}>
      {column.sortBy ? (
        <button onClick={() => props.setOrder(order === first ? second : first)}>{column.title}</button>
      ) : (
        (column.head ?? <span class={column.kind?.includes("buttons") ? "unseen" : ""}>{column.title}</span>)
      )}
    </th>
  );
}

export function Table<T>({ of, rows, id, columns, empty, filter, pageRows = 50, around }: Props<T>): JSX.Element {
  const [text, setText] = useParam("filter");
  const [inUrl, local] = [useParam("sort"), useState("")];
  const [order, setOrder] = filter ? inUrl : local;
  const wanted = filter ? text.trim().toLowerCase() : "";
  const [turned, setTurned] = useState({ page: 0, view: "" });
  const matching = useMemo(
    () => sorted(wanted ? rows.filter((row) => id(row).toLowerCase().includes(wanted)) : rows, columns, order),
    [rows, wanted, order],
  );
  if (!rows.length) return <>{empty ?? <Empty title={`No ${of}`} />}</>;

  const view = `${order} ${wanted}`;
  const last = Math.max(Math.ceil(matching.length / pageRows) - 1, 0);
  const page = turned.view === view ? Math.min(turned.page, last) : 0;
  const shown = matching.slice(page * pageRows, (page + 1) * pageRows);
  const table = (
    <div class="scroll" tabIndex={0} role="group" aria-label={`Table of ${of}`}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <Head key={column.title} column={column} order={order} setOrder={setOrder} />
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr key={id(row)}>
              {columns.map((column) => (
                <td key={column.title} class={column.kind}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
  return (
    <div class="table">
      {filter && (
        <div class="toolbar">
          <input
            type="search"
            aria-label={`Filter ${of}`}
            placeholder={`Filter ${of}  ( / )`}
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
        </div>
      )}
      {around ? around(shown, table) : table}
      {!shown.length && <Empty title={`No ${of} match “${text}”`} />}
      {last > 0 && (
        <div class="pager">
          <span>
            {count(page * pageRows + 1)}–{count(page * pageRows + shown.length)} of {count(matching.length)}
          </span>
          <button disabled={page === 0} onClick={() => setTurned({ page: page - 1, view })}>
            Previous
          </button>
          <button disabled={page === last} onClick={() => setTurned({ page: page + 1, view })}>
            Next
          </button>
        </div>
      )}
    </div>
  );
}

/** The last column of a table whose rows have actions. */
export function buttons<T>(name: (row: T) => string, actions: (row: T) => Record<string, () => void>): Column<T> {
  return {
    title: "Actions",
    kind: "buttons",
    cell: (row) =>
      Object.entries(actions(row)).map(([label, run]) => (
        <button key={label} class="small" aria-label={`${label} ${name(row)}`} onClick={run}>
          {label}
        </button>
      )),
  };
}
