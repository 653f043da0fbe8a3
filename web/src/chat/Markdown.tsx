// Markdown as elements. No HTML is ever parsed, so markup in a model's text stays text, and no image is fetched.
import { marked, type MarkedToken, type Token } from "marked";
import { h, type ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";

const all = (tokens: Token[] = []): ComponentChildren => tokens.map((token) => element(token as MarkedToken));

function element(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? all(token.tokens) : token.text;
    case "escape":
      return token.text;
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return h(`h${Math.min(token.depth + 2, 6)}`, null, all(token.tokens));
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return h(token.type, null, all(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <pre>{token.text}</pre>;
    case "list": {
      const items = token.items.map((item) => <li>{all(item.tokens)}</li>);
      return token.ordered ? <ol start={token.start || 1}>{items}</ol> : <ul>{items}</ul>;
    }
    case "link":
      if (!/^(https?|mailto):/i.test(token.href)) return token.raw;
      return (
        <a href={token.href} title={token.href} target="_blank" rel="noreferrer">
          {all(token.tokens)}
        </a>
      );
    case "table":
      return (
        <table>
          <thead>
            <tr>
              {token.header.map((cell) => (
                <th>{all(cell.tokens)}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {token.rows.map((row) => (
              <tr>
                {row.map((cell) => (
                  <td>{all(cell.tokens)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      );
    default:
      return token.raw;
  }
}

export function Markdown({ text }: { text: string }) {
  return useMemo(() => <div class="markdown">{all(marked.lexer(text, { gfm: true, breaks: true }))}</div>, [text]);
}
