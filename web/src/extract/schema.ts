// The schema of the records: built from a list of fields, or pasted.
import { computed, signal } from "@preact/signals";

export const fieldTypes = {
  Text: { type: "string" },
  Number: { type: "number" },
  Integer: { type: "integer" },
  "Yes or no": { type: "boolean" },
  Date: { type: "string", format: "date" },
  "One of": { type: "string" },
  "List of texts": { type: "array", items: { type: "string" } },
};

export interface Field {
  name: string;
  type: keyof typeof fieldTypes;
  /** The description or, for "One of", the choices between commas. */
  hint: string;
  optional: boolean;
}

export interface Setup {
  mode: "Fields" | "JSON Schema";
  fields: Field[];
  pasted: string;
  quote: boolean;
}

export const setup = signal<Setup>({
  mode: "Fields",
  fields: [
    { name: "seller", type: "Text", hint: "The business that was paid", optional: false },
    { name: "date", type: "Date", hint: "When it was issued", optional: true },
    { name: "total", type: "Number", hint: "The amount to pay, with tax", optional: false },
    { name: "currency", type: "One of", hint: "EUR, GBP, USD", optional: true },
  ],
  pasted: "",
  quote: false,
});

function choicesOf(field: Field): string[] {
  return [...new Set(field.hint.split(",").map((choice) => choice.trim()))].filter(Boolean);
}

export function mistakeIn(field: Field, all: Field[]): string | undefined {
  if (!field.name.trim()) return "Give this field a name.";
  if (all.find(({ name }) => name.trim() === field.name.trim()) !== field) return "Another field has this name.";
  if (field.type === "One of" && choicesOf(field).length === 0) return "List the choices, with commas between them.";
}

export function schemaOf(fields: Field[]): string {
  const properties = fields.map((field) => {
    const own = field.type === "One of" ? { enum: choicesOf(field) } : fieldTypes[field.type];
    const description = (field.type !== "One of" && field.hint.trim()) || undefined;
    return [
      field.name.trim(),
      { description, ...(field.optional ? { anyOf: [own, { type: "null" }] } : own) },
    ] as const;
  });
  const required = properties.map(([name]) => name);
  const schema = { type: "object", properties: Object.fromEntries(properties), required, additionalProperties: false };
  return JSON.stringify(schema, null, 2);
}

/** As text, which the server reads. Nothing while the fields have a mistake. */
export const schema = computed(() => {
  const { mode, fields, pasted } = setup.value;
  if (mode !== "Fields") return pasted;
  return fields.length === 0 || fields.some((field) => mistakeIn(field, fields)) ? undefined : schemaOf(fields);
});
