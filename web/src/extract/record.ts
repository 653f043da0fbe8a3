// A record's values by their JSON pointers. Numbers keep the digits that the model wrote.
import { isLosslessNumber, parse, stringify } from "lossless-json";

export interface Evidence {
  confidence: number;
  /** In code points. */
  span?: [number, number];
}

export interface Extracted {
  json: string;
  schema: string;
  fields: Record<string, Evidence>;
  /** The pointers of the values that somebody has confirmed or corrected. */
  reviewed: string[];
}

/** A value is doubtful if the chance that it is right is below this. */
export const doubt = 0.5;

export const toJson = (value: unknown) => stringify(value) ?? "null";
export const isBelow = (pointer: string, top: string) => pointer === top || pointer.startsWith(`${top}/`);
const keysOf = (pointer: string) =>
  pointer
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));

export const labelOf = (pointer: string) => keysOf(pointer).join(".") || "value";

export function textOf(value: unknown): string {
  return typeof value === "string" ? value : value === null || value === undefined ? "" : toJson(value);
}

/** An object gives way to its members. A list is one value, and with `deep` its items follow it. */
export function valuesOf(record: Extracted, deep: boolean): Map<string, unknown> {
  const values = new Map<string, unknown>();
  const visit = (value: unknown, pointer: string) => {
    const members = value && typeof value === "object" && !isLosslessNumber(value) ? Object.entries(value) : [];
    if (members.length === 0 || Array.isArray(value)) values.set(pointer, value);
    if (Array.isArray(value) && !deep) return;
    for (const [key, member] of members) visit(member, `${pointer}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`);
  };
  visit(parse(record.json), "");
  return values;
}

export function withValue(json: string, pointer: string, value: unknown): string {
  const top = { record: parse(json) };
  const keys = ["record", ...keysOf(pointer)];
  const last = keys.pop() ?? "";
  const parent = keys.reduce<Record<string, unknown>>((inner, key) => inner[key] as Record<string, unknown>, top);
  parent[last] = value;
  return toJson(top.record);
}

/** What typed text may mean, the likeliest first. The schema decides. */
export function readingsOf(typed: string, old: unknown): unknown[] {
  if (!typed.trim()) return [null, ""];
  try {
    return typeof old === "string" ? [typed, parse(typed)] : [parse(typed), typed];
  } catch {
    return [typed];
  }
}

export const isReviewed = (record: Extracted, pointer: string) => record.reviewed.some((top) => isBelow(pointer, top));

/** The doubtful values that nobody has looked at, the least likely first. */
export function doubtsOf(record: Extracted | undefined): [string, Evidence][] {
  if (!record) return [];
  return Object.entries(record.fields)
    .filter(([pointer, { confidence }]) => confidence < doubt && !isReviewed(record, pointer))
    .sort(([, one], [, other]) => one.confidence - other.confidence);
}
