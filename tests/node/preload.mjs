// Loaded with `node --import` before the official HTTP servers and the conformance suite.
import buffer from "node:buffer";
import { webcrypto } from "node:crypto";
import dns from "node:dns";
import fs from "node:fs";
import { register } from "node:module";
import net from "node:net";

// They would listen on every interface, and one of them does not say which port it was given.
const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, ...rest) {
  this.once("listening", () => console.error(`listening on 127.0.0.1:${this.address().port}`));
  return listen.call(this, port, "127.0.0.1", ...rest.filter((argument) => typeof argument === "function"));
};
// Node looks a host up before it listens there, and the suite asks for its port at once.
const lookup = dns.lookup;
dns.lookup = (host, ...rest) => {
  if (host !== "127.0.0.1") return lookup(host, ...rest);
  return rest[0].all ? rest.at(-1)(null, [{ address: host, family: 4 }]) : rest.at(-1)(null, host, 4);
};

// The packages are written for Node 22, and Debian 12 has 18. The client scenarios never call File or globSync.
globalThis.crypto ??= webcrypto;
globalThis.File ??= buffer.File;
if (!fs.globSync) {
  const source = (text) => `data:text/javascript,${encodeURIComponent(text)}`;
  const withGlob = source(`export * from "node:fs"; export { default } from "node:fs"; export let globSync;`);
  register(
    source(`export const resolve = (name, context, next) =>
      next(name === "fs" && context.parentURL.includes("/conformance/") ? ${JSON.stringify(withGlob)} : name, context);`),
  );
}
