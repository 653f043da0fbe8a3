import { SchemaVerdict, Segments, Switch } from "../controls";
import { fieldTypes, mistakeIn, schemaOf, setup, type Field, type Setup } from "./schema";

function change(part: Partial<Setup>) {
  setup.value = { ...setup.value, ...part };
}

function FieldRow({ field, number }: { field: Field; number: number }) {
  const { fields } = setup.value;
  const edit = (part: Partial<Field>) =>
    change({ fields: fields.map((each) => (each === field ? { ...each, ...part } : each)) });
  const mistake = mistakeIn(field, fields);
  const hint = field.type === "One of" ? "Choices" : "Description";
  return (
    <li class="field">
      <input
        aria-label={`Name of field ${number}`}
        placeholder="Name"
        value={field.name}
        aria-invalid={!!mistake}
        onInput={(event) => edit({ name: event.currentTarget.value })}
      />
      <select
        aria-label={`Type of field ${number}`}
        value={field.type}
        onChange={(event) => edit({ type: event.currentTarget.value as Field["type"] })}
      >
        {Object.keys(fieldTypes).map((type) => (
          <option key={type}>{type}</option>
        ))}
      </select>
      <button
        class="quiet"
        aria-label={`Remove field ${number}`}
        onClick={() => change({ fields: fields.filter((each) => each !== field) })}
      >
        ×
      </button>
      <input
        aria-label={`${hint} of field ${number}`}
        placeholder={hint}
        value={field.hint}
        onInput={(event) => edit({ hint: event.currentTarget.value })}
      />
      <Switch on={field.optional} onChange={(optional) => edit({ optional })}>
        Optional
      </Switch>
      {mistake && (
        <p class="error" role="alert">
          {mistake}
        </p>
      )}
    </li>
  );
}

export function SchemaEditor() {
  const { mode, fields, pasted, quote } = setup.value;
  return (
    <section class="card" aria-labelledby="schema-title">
      <div class="row spread">
        <h2 id="schema-title">What to extract</h2>
        <Segments
          label="Kind of schema"
          names={["Fields", "JSON Schema"]}
          chosen={mode}
          onChoose={(chosen) => change({ mode: chosen, pasted: pasted || (chosen === mode ? "" : schemaOf(fields)) })}
        />
      </div>
      {mode === "Fields" ? (
        <>
          <ul class="fields">
            {fields.map((field, index) => (
              <FieldRow key={index} field={field} number={index + 1} />
            ))}
          </ul>
          {fields.length === 0 && <p class="muted">Add a field for each value that you want.</p>}
          <button onClick={() => change({ fields: [...fields, { name: "", type: "Text", hint: "", optional: true }] })}>
            Add a field
          </button>
        </>
      ) : (
        <>
          <textarea
            class="code"
            rows={16}
            spellcheck={false}
            aria-label="JSON Schema, in JSON or YAML"
            aria-describedby="schema-verdict"
            value={pasted}
            onInput={(event) => change({ pasted: event.currentTarget.value })}
          />
          <SchemaVerdict id="schema-verdict" schema={pasted} />
        </>
      )}
      <Switch on={quote} onChange={(on) => change({ quote: on })}>
        Texts must be quoted from the document
      </Switch>
    </section>
  );
}
