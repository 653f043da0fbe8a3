// The records as a file to download.
import Papa from "papaparse";
import type { Doc } from "./documents";
import { labelOf, textOf, valuesOf } from "./record";

const rows = new WeakMap<object, Map<string, unknown>>();

/** A document's cells by column. Each record is parsed once. */
export function cellsOf({ record }: Doc): Map<string, unknown> {
  if (!record) return new Map();
  const cells = rows.get(record) ?? valuesOf(record, false);
  rows.set(record, cells);
  return cells;
}

export function columnsOf(docs: Doc[]): string[] {
  return [...new Set(docs.flatMap((doc) => [...cellsOf(doc).keys()]))];
}

function csvOf(docs: Doc[]): string {
  const columns = columnsOf(docs);
  // Only a string gets the apostrophe that keeps a spreadsheet from running it, so that -5 stays a number.
  const cell = (value: unknown) => (typeof value === "string" ? value.replace(/^[=+\-@\t\r]/, "'$&") : textOf(value));
  const table = [
    ["source", ...columns.map(labelOf), "error"],
    ...docs.map((doc) => [doc.name, ...columns.map((column) => cellsOf(doc).get(column)), doc.record ? "" : doc.error]),
  ];
  return `\uFEFF${Papa.unparse(table.map((row) => row.map(cell)))}\r\n`;
}

function jsonlOf(docs: Doc[]): string {
  return docs
    .map(({ name, record, error }) => {
      const rest = record
        ? `"record":${record.json},"fields":${JSON.stringify(record.fields)},"reviewed":${JSON.stringify([...new Set(record.reviewed)])}`
        : `"error":${JSON.stringify({ message: error })}`;
      return `{"source":${JSON.stringify(name)},${rest}}\n`;
    })
    .join("");
}

export function download(docs: Doc[], format: "csv" | "jsonl") {
  const finished = docs.filter(({ record, error }) => record ?? error);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([(format === "csv" ? csvOf : jsonlOf)(finished)]));
  link.download = `records.${format}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
