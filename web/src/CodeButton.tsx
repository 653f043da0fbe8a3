// Shows a request as a program that sends it. The key is never part of that.
import { useSignal } from "@preact/signals";
import { apiKey, type Request } from "./api";
import { Dialog, Segments } from "./controls";

function pythonLiteral(value: unknown, indent = ""): string {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "object") return JSON.stringify(value);
  const inner = `${indent}    `;
  const list = Array.isArray(value);
  const lines = Object.entries(value)
    .filter(([, item]) => item !== undefined)
    .map(([key, item]) => `${inner}${list ? "" : `${JSON.stringify(key)}: `}${pythonLiteral(item, inner)},\n`);
  return `${list ? "[" : "{"}\n${lines.join("")}${indent}${list ? "]" : "}"}`;
}

// No line of JSON is a bare word, so nothing in it can end the shell's document.
const writers = {
  curl: (url: string, body: unknown) =>
    [
      `curl '${url.replaceAll("'", "%27")}' \\`,
      ...(apiKey.value ? ['  -H "Authorization: Bearer $SUREFOOT_API_KEY" \\'] : []),
      "  -H 'Content-Type: application/json' --data-binary @- <<'END'",
      JSON.stringify(body, null, 2),
      "END",
    ].join("\n"),
  Python: (url: string, body: unknown) =>
    [
      `import json\n${apiKey.value ? "import os\n" : ""}import urllib.request\n`,
      `body = ${pythonLiteral(body)}`,
      'headers = {"Content-Type": "application/json"}',
      ...(apiKey.value ? ['headers["Authorization"] = "Bearer " + os.environ["SUREFOOT_API_KEY"]'] : []),
      `request = urllib.request.Request(${JSON.stringify(url)}, json.dumps(body).encode(), headers)`,
      "print(urllib.request.urlopen(request).read().decode())",
    ].join("\n"),
};

export function CodeButton({ request }: { request: () => Request | Promise<Request> }) {
  const shown = useSignal<Request | undefined>(undefined);
  const language = useSignal<keyof typeof writers>("curl");
  const note = useSignal("");
  const code = shown.value && writers[language.value](new URL(shown.value.path, location.href).href, shown.value.body);
  const show = async () => {
    note.value = "";
    shown.value = await request();
  };
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(`${code}\n`);
      note.value = "Copied.";
    } catch {
      note.value = "This browser allows no copying here. Select the text instead.";
    }
  };
  return (
    <>
      <button type="button" class="quiet" onClick={() => void show()}>
        Copy as code
      </button>
      {code && (
        <Dialog title="This request as code" onClose={() => (shown.value = undefined)}>
          <Segments
            label="Language"
            names={["curl", "Python"]}
            chosen={language.value}
            onChoose={(name) => {
              language.value = name;
              note.value = "";
            }}
          />
          <textarea class="code" rows={16} readOnly aria-label="Code" value={code} />
          <form method="dialog" class="row">
            <button type="button" class="primary" onClick={() => void copy()}>
              Copy
            </button>
            <button>Close</button>
            <span role="status">{note}</span>
          </form>
        </Dialog>
      )}
    </>
  );
}
